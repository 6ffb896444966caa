// One host function picks between two kernels, so that the special one does not pay for the general
// one's registers:
//
//   static __device__ __forceinline__ void k_body(float *v, int n) { ... }
//   __global__ void k(float *v, int n) { k_body(v, n); }
//   __global__ void k_tuned(float *v, int n) { __builtin_assume(n == 16); k_body(v, n); }
//   inline void launch_k(dim3 grid, dim3 block, float *v, int n) {
//     if (n == 16) k_tuned<<<grid, block>>>(v, n); else k<<<grid, block>>>(v, n);
//   }
//
// It has the kernel's own parameters, so each argument is still written and evaluated once, and the
// guard sees what the kernel gets. `k` keeps its name and its type, so a launch that the patch does
// not know of stays as it was.
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

std::string size_text(const Dim3 &size) {
  return rank_of(size) == 1 ? describe(size) : fmt::format("dim3({})", describe(size, ", "));
}

bool lies_in(const Edit &edit, const Span &span) {
  return edit.span.file == span.file && span.begin <= edit.span.begin && edit.span.end <= span.end;
}

/// The host function, and the edits that make each site call it.
class Launcher {
public:
  explicit Launcher(const Subject &subject)
      : subject_(subject), source_(subject.source), indents_(indents_of(subject)),
        name_(unused_name(subject.texts, "launch_" + source_.identifier)),
        own_stream_type_(
            names_stream_type() ? "" : unused_name(subject.texts, source_.identifier + "_stream")) {
    size_t parts = 0;
    for (const LaunchSite &site : source_.sites) parts = std::max(parts, site.configuration.size());
    for (const char *wanted : {"grid_dims", "block_dims", "shared_bytes", "on_stream"})
      if (configuration.size() < parts) configuration.push_back(unused_name(subject.texts, wanted));
  }

  std::string definition(const Strings &tests, const std::string &special,
                         const Strings &special_configuration) const {
    const auto launch = [&](const std::string &kernel, const Strings &parts) {
      return fmt::format("{}<<<{}>>>({});", instance_of(subject_, kernel), join(parts, ", "),
                         join(parameter_names(subject_), ", "));
    };
    return fmt::format(
        "{0}\n\n{1}// Takes the faster launch where all that it relies on holds.\n{1}{2} {{\n"
        "{3}if ({4})\n{3}{5}{6}\n{3}else\n{3}{5}{7}\n{1}}}",
        needs_prototype() ? "" : stream_typedef(), indents_.outer, head(), indents_.body,
        conjunction(tests, indents_.body + "    "), indents_.step,
        launch(special, special_configuration), launch(source_.identifier, configuration));
  }

  Edits site_edits() const {
    Edits edits;
    if (needs_prototype())
      edits.push_back({source_.prototype_end->after(),
                       fmt::format("{}\n{}{};", stream_typedef(), indents_.outer, head())});
    for (const LaunchSite &site : source_.sites) {
      const std::string &text = subject_.texts.at(site.call.file);
      std::string rest;
      for (size_t i = site.configuration.size(); i < configuration.size(); ++i) rest += ", 0";
      if (!source_.parameters.empty())
        rest += contains(std::string_view("\r\n "), text[site.closing.end]) ? "," : ", ";
      append(edits, site.ordered_until ? in_order(site) : Edits{});
      append(edits, {{site.name, name_}, {site.opening, "("}, {site.closing, rest}});
    }
    return edits;
  }

  Strings configuration; ///< the names of its first parameters

private:
  /// If the file names it outside any `#if`, every build has it, HIP's too.
  bool names_stream_type() const {
    const std::string &text = subject_.texts.at(source_.body.file);
    const std::vector<Branch> branches = branches_of(text);
    return std::ranges::any_of(tokenize(text), [&](const Token &token) {
      return token.text == "cudaStream_t" && !token.in_directive &&
             std::ranges::none_of(branches, [&](const Branch &b) { return b.holds(token.offset); });
    });
  }

  std::string stream_typedef() const {
    if (configuration.size() < 4 || own_stream_type_.empty()) return "";
    return fmt::format("\n\n#ifdef __HIP__\n{0}typedef hipStream_t {1};\n#else\n"
                       "{0}typedef cudaStream_t {1};\n#endif",
                       indents_.outer, own_stream_type_);
  }

  std::string declared(size_t part, const std::string &scope = "") const {
    const std::array<std::string, 4> types{"dim3", "dim3", "size_t",
                                           own_stream_type_.empty() ? "cudaStream_t"
                                                                    : scope + own_stream_type_};
    return types.at(part) + " " + configuration[part];
  }

  bool needs_prototype() const {
    return std::ranges::any_of(source_.sites, &LaunchSite::precedes_definition);
  }

  std::string head() const {
    Strings parameters;
    for (size_t i = 0; i < configuration.size(); ++i) parameters.push_back(declared(i));
    if (!source_.parameters.empty())
      parameters.push_back(text_with_edits(subject_.texts, source_.parameter_list));
    return fmt::format("{}{}inline void {}({})", template_line(subject_),
                       source_.is_internal ? "static " : "", name_, join(parameters, ", "));
  }

  /// The configuration becomes variables, so that it is still evaluated before the arguments.
  Edits in_order(const LaunchSite &site) const {
    const std::string &text = subject_.texts.at(site.call.file);
    const std::string indent(indent_at(text, site.call.begin));
    const std::string scope = text.substr(site.call.begin, site.name.begin - site.call.begin);
    std::string opening = "{";
    Edits edits;
    for (size_t i = 0; const Span &part : site.configuration) {
      opening += fmt::format("\n{}{}const {} = {};", indent, indents_.step, declared(i, scope),
                             text_with_edits(subject_.texts, part));
      edits.push_back({part, configuration[i++]});
    }
    append(edits, {{site.call.before(), opening + "\n" + indent + indents_.step},
                   {site.ordered_until->after(), "\n" + indent + "}"}});
    return edits;
  }

  const Subject &subject_;
  const SourceKernel &source_;
  Indents indents_;
  std::string name_;
  std::string own_stream_type_; ///< empty where `cudaStream_t` will do
};

class LaunchGuardWriter {
public:
  LaunchGuardWriter(const Subject &subject, const Rewrite &rewrite, General general)
      : subject_(subject), source_(subject.source), rewrite_(rewrite), general_(general),
        old_(subject.main_launch().geometry),
        new_(rewrite.block ? regrouped(old_, *rewrite.block) : old_), indents_(indents_of(subject)),
        launcher_(subject) {}

  std::optional<Variant> write() {
    const Strings surplus = surplus_tests();
    if (rewrite_.elements && !share_out_elements()) return std::nullopt;
    Guard constants = constants_of(subject_, rewrite_, new_);
    if (rewrite_.elements) { // which puts the elements a constant distance apart
      const LaunchSize size{LaunchSize::block, rewrite_.elements->dimension};
      constants.sizes[size] = size.in(new_);
    }
    const bool two_kernels =
        !constants.empty() || !surplus.empty() || rewrite_.register_cap ||
        general_ == General::fits_large_blocks ||
        volume(new_.block) > std::max<int64_t>(always_launchable, volume(old_.block));
    if (!two_kernels && !rewrite_.block) return std::nullopt;
    variant_.form = two_kernels ? Variant::two_kernels : Variant::guard_at_launch;
    variant_.special =
        two_kernels ? unused_name(subject_.texts, source_.identifier + "_tuned") : "";
    choose_guard();
    if (tests().empty()) return std::nullopt;

    std::string added = value_test_definition(subject_, variant_.guard);
    if (two_kernels) {
      added.insert(0, general_kernel());
      added += special_kernel(constants, surplus);
    }
    variant_.edits.push_back({source_.body.after(), added + launcher()});
    append(variant_.edits, launcher_.site_edits());
    for (const Edit &edit : rewrite_.edits)
      if (!rewrite_.elements || !lies_in(edit, source_.body)) variant_.edits.push_back(edit);
    return variant_;
  }

private:
  bool changes_block() const { return rewrite_.block || rewrite_.elements; }

  /// True for the threads that the new block shape adds past the old end of the grid.
  Strings surplus_tests() const {
    Strings tests;
    const Elements elements = rewrite_.elements.value_or(Elements{});
    for (int d = 0; d < 3; ++d)
      if (new_.threads(d) != old_.threads(d))
        tests.push_back(
            fmt::format("blockIdx.{0} * blockDim.{0} + threadIdx.{0} >= {1}", "xyz"[d],
                        old_.threads(d) / (d == elements.dimension ? elements.count : 1)));
    return tests;
  }

  /// Shrinks the block. A thread must have all its elements before the old end of the grid, or
  /// none.
  bool share_out_elements() {
    const Elements &elements = *rewrite_.elements;
    const int64_t threads = old_.threads(elements.dimension);
    const auto block = elements.block_for(new_.block);
    const auto text = elements_text(subject_, rewrite_);
    if (!block || !text ||
        (new_.threads(elements.dimension) != threads &&
         (!elements.adjacent || threads % elements.count != 0)))
      return false;
    new_.block = *block;
    special_body_ = *text;
    return true;
  }

  /// The special kernel may take more registers than the general one, in this build or another. So
  /// it gets only the blocks that its bounds make room for.
  void choose_guard() {
    Guard &guard = variant_.guard = constants_of(subject_, rewrite_, old_);
    const bool has_bounds = source_.bound && source_.bound->threads();
    const bool fixes_block = changes_block() || (rewrite_.register_cap && !has_bounds &&
                                                 subject_.main_launch().block_is_steady());
    for (int d = 0; d < 3; ++d) {
      if (fixes_block) guard.sizes[{LaunchSize::block, d}] = old_.block[d];
      if (rewrite_.block) guard.sizes[{LaunchSize::grid, d}] = old_.grid[d];
    }
    if (changes_block()) variant_.geometry = new_;
    variant_.keeps_grid = !rewrite_.block;
    int64_t threads = volume(new_.block);
    if (!fixes_block && !rewrite_.register_cap) {
      threads = always_launchable;
      for (const KnownLaunch &launch : subject_.launches)
        threads = std::max(threads, volume(launch.geometry.block));
    }
    variant_.special_threads = static_cast<int>(threads);
    if (!fixes_block && !has_bounds) guard.most_threads = variant_.special_threads;
  }

  Strings tests() const {
    const Guard &guard = variant_.guard;
    const Strings &names = launcher_.configuration;
    Strings tests = value_tests(subject_, guard);
    append(tests, alignment_tests(subject_, guard));
    for (const auto &[size, value] : guard.sizes)
      tests.push_back(fmt::format("{}.{} == {}", names[size.kind == LaunchSize::block ? 1 : 0],
                                  "xyz"[size.dimension], value));
    if (guard.most_threads)
      tests.push_back(fmt::format("{0}.x * {0}.y * {0}.z <= {1}", names[1], *guard.most_threads));
    if (guard.apart) tests.push_back(apart_test(subject_)); // the dearest, so the last
    return tests;
  }

  std::string launcher() const {
    Strings configuration = launcher_.configuration;
    if (rewrite_.block) configuration[0] = size_text(new_.grid);
    if (changes_block()) configuration[1] = size_text(new_.block);
    return launcher_.definition(
        tests(), variant_.special.empty() ? source_.identifier : variant_.special, configuration);
  }

  /// One for each value: nvcc learns nothing from an assumption of several joined by `&&`. Clang
  /// ignores one that makes a call, as `blockDim.x` does there.
  Strings assumptions(const Guard &constants) const {
    Strings tests = value_tests(subject_, constants);
    const size_t values = tests.size();
    append(tests, size_tests(subject_, constants));
    Strings statements;
    for (size_t i = 0; i < tests.size(); ++i)
      statements.push_back(i < values && !tests[i].ends_with(')')
                               ? fmt::format("__builtin_assume({});", tests[i])
                               : fmt::format("{{ const bool {0} = {1}; __builtin_assume({0}); }}",
                                             unused_name(subject_.texts, "known"), tests[i]));
    append(statements, alignment_hints(subject_, constants));
    return statements;
  }

  std::string call_of_body() const {
    return fmt::format("\n{}{}({});", indents_.body, instance_of(subject_, body_name(subject_)),
                       join(parameter_names(subject_), ", "));
  }

  std::string head_with(const Attributes &attributes, Edits more) {
    append_new(variant_.edits, attributes.macros);
    more.insert(more.begin(), attributes.edits.begin(), attributes.edits.end());
    for (const Edit &edit : rewrite_.edits)
      if (lies_in(edit, source_.parameter_list)) more.push_back(edit);
    return kernel_head(subject_, more);
  }

  /// With several elements the special kernel has a body of its own, and this one stays as it is.
  std::string general_kernel() {
    if (rewrite_.elements) return "";
    const std::string head =
        head_with(general_ == General::fits_large_blocks ? attributes_for_large_blocks(subject_)
                                                         : Attributes{},
                  {});
    return fmt::format("\n\n{0}{1} {{{2}\n{0}}}", indents_.outer, head, call_of_body());
  }

  std::string special_kernel(const Guard &constants, const Strings &surplus) {
    Edits edits = rewrite_.restricting;
    edits.push_back({*source_.name, variant_.special});
    const std::string head =
        head_with(attributes_for(subject_, rewrite_, variant_.special_threads), edits);
    std::string body;
    for (const std::string &statement : assumptions(constants))
      body += "\n" + indents_.body + statement;
    for (const std::string &test : surplus)
      body += fmt::format("\n{}if ({}) return;", indents_.body, test);
    if (!rewrite_.elements) append(variant_.edits, body_as_function(subject_));
    return fmt::format("\n\n{0}// `{1}` again, for the launches that pass the tests below.\n"
                       "{0}{2} {{{3}{4}\n{0}}}",
                       indents_.outer, source_.identifier, head, body,
                       rewrite_.elements ? special_body_ : call_of_body());
  }

  const Subject &subject_;
  const SourceKernel &source_;
  const Rewrite &rewrite_;
  General general_;
  Geometry old_;
  Geometry new_;
  Indents indents_;
  Launcher launcher_;
  std::string special_body_;
  Variant variant_;
};

} // namespace

std::optional<Variant> guard_at_launch(const Subject &subject, const Rewrite &rewrite,
                                       General general) {
  if (!subject.owns_launches) return std::nullopt;
  return LaunchGuardWriter(subject, rewrite, general).write();
}

} // namespace spillway
