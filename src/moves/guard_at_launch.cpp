// The launch picks between two instantiations, so that the special one does not pay for the general
// one's registers:
//
//   template <bool Tuned> __global__ void k(float *v, int n) {
//     if (Tuned) __builtin_assume(n == 16);
//   ...
//   (n == 16 ? k<true> : k<false>)<<<grid, block>>>(v, n);
#include "moves/guard.h"

#include <fmt/format.h>

namespace spillway {
namespace {

/// The guard at one launch site.
struct SiteGuard {
  Strings tests;
  bool never = false;   ///< this site is known to launch with other values
  bool possible = true; ///< each value can be tested here

  void require(const Expression &expression, int64_t value, const std::string &test) {
    never |= expression.value && *expression.value != value;
    // A named constant is tested even though its value is known: someone may change it.
    if (expression.literal) return;
    // Compared with an unsigned number, a negative one would convert to something else.
    possible &= expression.repeatable && (value >= 0 || expression.is_signed);
    if (!contains(tests, test)) tests.push_back(test);
  }

  /// A test of an argument that is no integer itself.
  void require(bool is_possible, const std::string &test) {
    possible &= is_possible;
    if (!contains(tests, test)) tests.push_back(test);
  }
};

SiteGuard guard_at(const Subject &subject, const LaunchSite &site, const Guard &guard) {
  SiteGuard result;
  for (const auto &[input, value] : guard.integers) {
    const Expression &argument = site.arguments.at(input.position);
    const std::string test =
        test_for(input.in(subject.source), argument.text + input.path(subject.source), value);
    if (input.member >= 0)
      result.require(argument.is_passed_as_is, test);
    else if (input.in(subject.source).is_float)
      result.require(argument.is_number, test);
    else
      result.require(argument, value, test);
  }
  for (const int position : guard.aligned)
    result.require(site.arguments.at(position).is_passed_as_is,
                   alignment_test(site.arguments.at(position).text));
  if (guard.apart) result.require(true, apart_test(subject, site));
  for (const auto &[size, value] : guard.sizes) {
    const Expression &dimension =
        (size.kind == LaunchSize::block ? site.block : site.grid).dimensions.at(size.dimension);
    result.require(dimension, value, fmt::format("{} == {}", dimension.text, value));
  }
  return result;
}

std::string size_text(const Dim3 &size) {
  return rank_of(size) == 1 ? describe(size) : fmt::format("dim3({})", describe(size, ", "));
}

class LaunchGuardWriter {
public:
  LaunchGuardWriter(const Subject &subject, const Rewrite &rewrite)
      : subject_(subject), source_(subject.source), rewrite_(rewrite),
        old_(subject.main_launch().geometry),
        new_(rewrite.block ? regrouped(old_, *rewrite.block) : old_),
        flag_(unused_name(subject.texts, "Tuned")) {}

  std::optional<Variant> write() {
    const Strings surplus = surplus_tests();
    if (rewrite_.elements && !share_out_elements()) return std::nullopt;
    Guard constants = constants_of(subject_, rewrite_, new_);
    if (rewrite_.elements) { // which puts the elements a constant distance apart
      const LaunchSize size{LaunchSize::block, rewrite_.elements->dimension};
      constants.sizes[size] = size.in(new_);
    }
    const bool bounds =
        rewrite_.register_cap && !source_.bound && subject_.main_launch().block_is_steady();
    two_kernels_ = !constants.empty() || !surplus.empty() || bounds;
    if (two_kernels_ ? !source_.can_become_template : !rewrite_.block) return std::nullopt;

    variant_.form = two_kernels_ ? Variant::two_kernels : Variant::guard_at_launch;
    variant_.guard = constants_of(subject_, rewrite_, old_);
    for (int d = 0; d < 3; ++d) {
      if (bounds || changes_block()) variant_.guard.sizes[{LaunchSize::block, d}] = old_.block[d];
      if (rewrite_.block) variant_.guard.sizes[{LaunchSize::grid, d}] = old_.grid[d];
    }
    if (changes_block()) variant_.geometry = new_;
    variant_.keeps_grid = !rewrite_.block;
    if (!edit_sites()) return std::nullopt;
    if (two_kernels_) edit_kernel(constants, surplus);
    append(variant_.edits,
           head_edits(subject_, rewrite_,
                      bounds
                          ? std::optional(SpecialBound{flag_, static_cast<int>(volume(new_.block))})
                          : std::nullopt));
    append(variant_.edits, rewrite_.edits);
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
    const auto text = elements_text(subject_, rewrite_, flag_);
    if (!block || !text ||
        (new_.threads(elements.dimension) != threads &&
         (!elements.adjacent || threads % elements.count != 0)))
      return false;
    new_.block = *block;
    special_body_ = *text;
    return true;
  }

  /// One for each value: nvcc learns nothing from an assumption of several joined by `&&`.
  Strings assumptions(const Guard &constants) const {
    Strings statements;
    for (const std::string &test : tests_in_kernel(subject_, constants))
      statements.push_back(fmt::format("__builtin_assume({});", test));
    for (const int position : constants.aligned)
      statements.push_back(fmt::format("(void)__builtin_assume_aligned({}, {});",
                                       source_.parameters.at(position).name, widest_access));
    return statements;
  }

  void edit_kernel(const Guard &constants, const Strings &surplus) {
    for (const Declaration &declaration : source_.declarations) {
      const Span &head = declaration.head;
      if (declaration.template_parameters)
        variant_.edits.push_back(
            {declaration.template_parameters->before(), fmt::format("bool {}, ", flag_)});
      else
        variant_.edits.push_back(
            {head.before(), fmt::format("template <bool {}>\n{}", flag_,
                                        indent_at(subject_.texts.at(head.file), head.begin))});
    }
    const auto [indent, step] = indents_of(subject_);
    std::string opening;
    for (const std::string &statement : rewrite_.restricting)
      opening += "\n" + indent + fmt::format(fmt::runtime(statement), flag_);
    const Strings facts = assumptions(constants);
    if (!facts.empty())
      opening +=
          fmt::format("\n{0}if ({1}) {3}// the launch has checked these\n{0}{2}{4}{5}", indent,
                      flag_, step, facts.size() > 1 ? "{ " : "", join(facts, "\n" + indent + step),
                      facts.size() > 1 ? "\n" + indent + "}" : "");
    for (const std::string &test : surplus)
      opening += fmt::format("\n{}if ({} && {}) return;", indent, flag_, test);
    opening += special_body_;
    const size_t inside = source_.body.begin + 1;
    if (!opening.empty())
      variant_.edits.push_back({{source_.body.file, inside, inside, source_.body.line}, opening});
  }

  /// The edits that turn a site's launch into one of the special or the general version.
  Edits launching(const LaunchSite &site, bool special) const {
    Edits edits;
    const std::optional<Span> &given = site.template_arguments;
    if (two_kernels_ && given)
      edits.push_back(
          {given->before(),
           fmt::format("{}{}", special,
                       trim(text_with_edits(subject_.texts, *given)).empty() ? "" : ", ")});
    else if (two_kernels_)
      edits.push_back({site.callee.after(), fmt::format("<{}>", special)});
    if (special && rewrite_.block) edits.push_back({site.grid.span, size_text(new_.grid)});
    if (special && changes_block()) edits.push_back({site.block.span, size_text(new_.block)});
    return edits;
  }

  void edit_site(const LaunchSite &site, const SiteGuard &guard) {
    if (guard.never || guard.tests.empty())
      return append(variant_.edits, launching(site, !guard.never));
    const std::string indent(indent_at(subject_.texts.at(site.call.file), site.call.begin));
    if (!changes_block() && !site.needs_the_call) {
      Span callee = site.callee;
      if (site.template_arguments) callee.end = site.template_arguments->end + 1;
      const auto version = [&](bool special) {
        return text_with_edits(subject_.texts, callee, launching(site, special));
      };
      variant_.edits.push_back(
          {callee, fmt::format("({} ? {} : {})", conjunction(guard.tests, indent + " "),
                               version(true), version(false))});
      return;
    }
    const std::string inner = indent + indents_of(subject_).step;
    variant_.edits.push_back(
        {site.call.before(),
         fmt::format("if ({0})\n{1}{2};\n{3}else\n{1}", conjunction(guard.tests, indent + "    "),
                     inner, text_with_edits(subject_.texts, site.call, launching(site, true)),
                     indent)});
    append(variant_.edits, launching(site, false));
  }

  /// Which site made the recorded launch is not known, so each that might have must take the guard.
  bool edit_sites() {
    bool reached = false;
    for (const LaunchSite &site : source_.sites) {
      const SiteGuard guard = guard_at(subject_, site, variant_.guard);
      if (!guard.never && !guard.possible) return false;
      reached |= !guard.never;
      edit_site(site, guard);
    }
    return reached;
  }

  const Subject &subject_;
  const SourceKernel &source_;
  const Rewrite &rewrite_;
  Geometry old_;
  Geometry new_;
  std::string flag_;
  std::string special_body_;
  bool two_kernels_ = false;
  Variant variant_;
};

} // namespace

std::optional<Variant> guard_at_launch(const Subject &subject, const Rewrite &rewrite) {
  if (subject.source.body.file.empty()) return std::nullopt;
  return LaunchGuardWriter(subject, rewrite).write();
}

} // namespace spillway
