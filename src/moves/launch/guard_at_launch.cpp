// One host function picks between two kernels with one body, so that the special one does not pay
// for the general one's registers:
//
//   static __device__ __forceinline__ void k_body(float *v, int n) { ... }
//   __global__ void k(float *v, int n) { k_body(v, n); }
//   __global__ void k_tuned(float *v, int n) { __builtin_assume(n % 4 == 0); k_body(v, n); }
//   inline void launch_k(dim3 grid, dim3 block, float *v, int n) {
//     if (n % 4 == 0) k_tuned<<<grid, block>>>(v, n); else k<<<grid, block>>>(v, n);
//   }
//
// `k` keeps its name and its type, so a launch that the patch does not know of stays as it was.
#include "moves/launch/launcher.h"

#include <bit>
#include <numeric>

namespace spillway {
namespace {

std::string size_text(Strings sizes) {
  while (sizes.size() > 1 && sizes.back() == "1") sizes.pop_back();
  return sizes.size() == 1 ? sizes[0] : fmt::format("dim3({})", join(sizes, ", "));
}

/// Takes the recorded values out of `guard`.
Guard take_pins(Guard &guard) {
  Guard pins{guard.facts, guard.sizes};
  std::erase_if(pins.facts, [](const Fact &fact) { return fact.kind != Fact::equals; });
  std::erase_if(guard.facts, [](const Fact &fact) { return fact.kind == Fact::equals; });
  std::erase_if(pins.sizes, [](const auto &one) { return one.first.kind == LaunchSize::block; });
  std::erase_if(guard.sizes, [](const auto &one) { return one.first.kind != LaunchSize::block; });
  return pins;
}

class LaunchGuardWriter {
public:
  LaunchGuardWriter(Draft &draft, General general)
      : draft_(draft), evidence_(draft.evidence), source_(evidence_.source),
        request_(draft.request), coarsening_(request_.coarsening), general_(general),
        text_(evidence_, evidence_.texts(), source_), format_(text_.format), launcher_(text_),
        plan_{.form = LaunchPlan::guard_at_launch, .regrouping = regrouping_of(draft)},
        old_(evidence_.main_launch().geometry),
        new_(plan_.regrouping ? plan_.regrouping->applied_to(old_) : old_) {}

  Candidate write() {
    if (needs_special_kernel()) plan_.special = text_.name_with("_tuned");
    choose_guard();
    if (tests().empty()) throw Refusal("the launch would have nothing to test");
    const Span end = source_.body.after();
    Edits body;
    Edits special;
    Edits general;
    if (!plan_.special.empty()) {
      body = body_as_function();
      special = {{end, text_.fact_test_definition(request_.facts) + special_kernel()}};
      general = {{end, general_kernel()}};
    } else {
      special = request_.always_restricting;
    }
    Edits host = launcher_.site_edits();
    host.push_back({end, launcher_.definition(tests(), special_launch(), plan_.special.empty())});
    const Edits top = plan_.guard.apart ? apart_definition(evidence_) : Edits{};
    return {.edits = with({top, body, general, special, host}),
            .launch = plan_,
            .device_edits = with({body, general, special}),
            .special_edits = with({body, special})};
  }

private:
  /// For a variable of a new kernel.
  std::string fresh(const std::string &wanted) const {
    return text_.is_free(wanted) ? wanted : unused_name(text_.texts, wanted);
  }

  Edits with(std::initializer_list<Edits> parts) const {
    Edits all;
    for (const Edits &part : parts) append(all, part);
    const Program &program = draft_.program();
    return program.with(rebased(program.edits(), all)).edits();
  }

  bool needs_special_kernel() const {
    return !facts_of(request_, new_).empty() || contains(request_.has_surplus, true) ||
           request_.register_cap || coarsening_ || general_ == General::fits_large_blocks ||
           request_.has_general_tier ||
           volume(new_.block) > std::max<int64_t>(always_launchable, volume(old_.block));
  }

  /// The special kernel may take more registers than the general one, in this build or another. So
  /// it gets only the blocks that its bounds make room for.
  void choose_guard() {
    Guard &guard = plan_.guard = facts_of(request_, old_);
    guard.least_blocks = request_.least_blocks;
    if (request_.has_general_tier) plan_.pins = take_pins(guard);
    if (plan_.pins && plan_.pins->empty()) throw Refusal("no value is pinned");
    const bool fixes_block =
        plan_.regrouping ||
        (evidence_.main_launch().block_is_steady() &&
         std::ranges::count(request_.constant_sizes, LaunchSize::block, &LaunchSize::kind) > 0);
    for (int d = 0; fixes_block && d < 3; ++d)
      guard.sizes[{LaunchSize::block, d}] = old_.block.at(d);
    int64_t threads = volume(new_.block);
    if (!fixes_block && !request_.register_cap) {
      threads = always_launchable;
      for (const KnownLaunch &launch : evidence_.launches)
        threads = std::max(threads, volume(launch.geometry.block));
    }
    plan_.special_threads = static_cast<int>(threads);
    if (!fixes_block && !has_own_bounds(evidence_)) guard.most_threads = plan_.special_threads;
  }

  std::string given(LaunchSize::Kind kind, int dimension) const {
    return fmt::format("{}.{}", launcher_.configuration[kind == LaunchSize::block ? 1 : 0],
                       "xyz"[dimension]);
  }

  Strings tests_of(const Guard &guard) const {
    Strings tests = text_.fact_tests(guard);
    append(tests, text_.alignment_tests(guard));
    for (const auto &[size, value] : guard.sizes)
      tests.push_back(fmt::format("{} == {}", given(size.kind, size.dimension), value));
    if (guard.most_threads)
      tests.push_back(fmt::format("{0}.x * {0}.y * {0}.z <= {1}", launcher_.configuration[1],
                                  *guard.most_threads));
    return tests;
  }

  Strings tests() const {
    Strings tests = tests_of(plan_.guard);
    for (int d = 0; plan_.regrouping && d < 3; ++d) {
      const std::string grid = given(LaunchSize::grid, d);
      if (const int64_t multiple = plan_.regrouping->grid_multiple(d); multiple > 1)
        tests.push_back(fmt::format("{} % {} == 0", grid, multiple));
      if (const auto limit = plan_.regrouping->grid_limit(d))
        tests.push_back(
            d == 0 ? fmt::format("{} < (1 << {})", grid, std::countr_zero<uint64_t>(*limit))
                   : fmt::format("{} < {}", grid, *limit));
    }
    if (const int64_t least = plan_.guard.least_blocks; least > 1) {
      Strings sides;
      for (int d = 0; d < std::max(1, rank_of(old_.grid)); ++d)
        sides.push_back(given(LaunchSize::grid, d));
      tests.push_back(fmt::format("{} >= {}", join(sides, " * "), least));
    }
    if (plan_.guard.apart) tests.push_back(apart_test(source_)); // the dearest, so the last
    return tests;
  }

  std::string new_grid(int d) const {
    const Regrouping &regrouping = *plan_.regrouping;
    const int64_t common = std::gcd(regrouping.from.at(d), regrouping.covers.at(d));
    const int64_t times = regrouping.from.at(d) / common;
    const int64_t over = regrouping.covers.at(d) / common;
    std::string grid = given(LaunchSize::grid, d);
    if (times > 1) grid += fmt::format(" * {}", times);
    if (over == 1) return grid;
    return regrouping.has_surplus.at(d) ? fmt::format("({} + {}) / {}", grid, over - 1, over)
                                        : fmt::format("{} / {}", grid, over);
  }

  std::string special_launch() const {
    Strings parts = launcher_.configuration;
    Strings counts;
    if (request_.block) parts[0] = size_text({new_grid(0), new_grid(1), new_grid(2)});
    if (plan_.regrouping)
      parts[1] = size_text({std::to_string(new_.block[0]), std::to_string(new_.block[1]),
                            std::to_string(new_.block[2])});
    for (int d = 0; d < 3; ++d)
      if (request_.has_surplus.at(d))
        counts.push_back(fmt::format("{} * {}", given(LaunchSize::grid, d), old_.block.at(d)));
    if (!plan_.pins)
      return launcher_.launch(
          text_.instance_of(plan_.special.empty() ? source_.identifier : plan_.special), parts,
          counts);
    const std::string indent = format_.body + format_.step;
    const std::string test = conjunction(tests_of(*plan_.pins), indent + " ");
    const std::string kernels = fmt::format("? {} : {})", text_.instance_of(plan_.special, "true"),
                                            text_.instance_of(plan_.special, "false"));
    const bool fits = (indent + test + kernels).size() + 2 <= longest_line;
    return launcher_.launch(
        fmt::format("({}{}{}\n{}    ", test, fits ? " " : "\n" + indent + "    ", kernels, indent),
        parts, counts);
  }

  Edits body_as_function() const {
    if (!coarsening_) return text_.body_as_function();
    KernelText::Leading leading{
        {fmt::format("const unsigned (&{})[{}]", coarsening_->threads_name,
                     coarsening_->count_name)},
        "int " + coarsening_->count_name,
        fmt::format("one thread does the work of {}, statement by statement",
                    coarsening_->count_name)};
    if (!coarsening_->block_name.empty())
      leading.parameters.push_back("unsigned " + coarsening_->block_name);
    return text_.body_as_function(coarsening_->has_edge ? "bool" : "void", leading);
  }

  /// `threads` and `block` are what a coarsened body takes for `threadIdx` and `blockDim`.
  std::string call_of_body(const std::string &before, const std::string &after,
                           const Strings &threads = {}, const std::string &block = "",
                           const std::string &deeper = "") const {
    Strings leading;
    if (coarsening_) {
      leading = threads;
      leading.front().insert(0, "{");
      leading.back() += "}";
    }
    if (coarsening_ && !coarsening_->block_name.empty()) leading.push_back(block);
    const std::string body = text_.instance_of(text_.name_with("_body"),
                                               coarsening_ ? std::to_string(threads.size()) : "");
    return listed(format_.body + deeper, before + body + "(", text_.parameter_names(leading),
                  ")" + after);
  }

  std::string general_kernel() {
    Edits edits = request_.always_restricting;
    if (general_ == General::fits_large_blocks) append(edits, attributes_for_large_blocks(draft_));
    const std::string head = text_.head(edits);
    const char letter = "xyz"[coarsening_ ? coarsening_->dimension : 0];
    const std::string call = call_of_body("", ";", {fmt::format("threadIdx.{}", letter)},
                                          fmt::format("blockDim.{}", letter));
    return "\n\n" + format_.outer + format_.function(head, {call});
  }

  /// One for each value: nvcc learns nothing from an assumption of several joined by `&&`. Clang
  /// ignores one that makes a call, as `blockDim.x` does there.
  Strings assumptions(const Guard &facts, const std::string &before) const {
    Strings tests = text_.fact_tests(facts);
    const size_t values = tests.size();
    append(tests, text_.size_tests(facts));
    Strings statements;
    for (size_t i = 0; i < tests.size(); ++i)
      statements.push_back(before +
                           (i < values && match("^[A-Za-z0-9_]+\\(", tests[i]).empty()
                                ? fmt::format("__builtin_assume({});", tests[i])
                                : fmt::format("{{ const bool {0} = {1}; __builtin_assume({0}); }}",
                                              fresh("known"), tests[i])));
    append(statements, text_.alignment_hints(facts));
    return statements;
  }

  Strings assumptions() const {
    Guard facts = facts_of(request_, new_);
    if (coarsening_) facts.sizes.erase({LaunchSize::block, coarsening_->dimension});
    Strings statements;
    if (plan_.pins) statements = assumptions(take_pins(facts), "if (" + fresh("Pinned") + ") ");
    append(statements, assumptions(facts, ""));
    return statements;
  }

  /// The first of the old threads that a new one stands for.
  std::string first_thread() const {
    const auto [dimension, count, stride] =
        std::tie(coarsening_->dimension, coarsening_->count, coarsening_->stride);
    std::string own = fmt::format("threadIdx.{}", "xyz"[dimension]);
    if (stride == new_.block.at(dimension)) return own;
    if (stride == 1) return fmt::format("{} * {}", count, own);
    return fmt::format("{0} / {1} * {2} + {0} % {1}", own, stride, stride * count);
  }

  std::string thread_count(int d) const { return fresh(fmt::format("threads_{}", "xyz"[d])); }

  Strings work() const {
    const std::string first = fresh("t");
    Strings statements;
    if (coarsening_)
      statements.push_back(fmt::format("const unsigned {} = {};", first, first_thread()));
    for (int d = 0; d < 3; ++d)
      if (request_.has_surplus.at(d))
        statements.push_back(fmt::format("if (blockIdx.{0} * {1} + {2} >= {3}) return;", "xyz"[d],
                                         plan_.regrouping->covers.at(d),
                                         coarsening_ && coarsening_->dimension == d
                                             ? first
                                             : fmt::format("threadIdx.{}", "xyz"[d]),
                                         thread_count(d)));
    append(statements, coarsening_ ? coarsened_calls(first) : Strings{call_of_body("", ";")});
    return statements;
  }

  Strings coarsened_calls(const std::string &first) const {
    const int64_t stride = coarsening_->stride;
    const std::string block = std::to_string(plan_.regrouping->covers.at(coarsening_->dimension));
    Strings threads{first};
    for (int i = 1; i < coarsening_->count; ++i)
      threads.push_back(fmt::format("{} + {}", first, i * stride));
    if (!coarsening_->has_edge) return {call_of_body("", ";", threads, block)};
    const std::string each = fresh("e");
    const std::string one =
        fmt::format("{} + {}{}", first, stride == 1 ? "" : fmt::format("{} * ", stride), each);
    const std::string loop =
        fmt::format("for (unsigned {0} = 0; {0} < {1}; ++{0})", each, coarsening_->count);
    const std::string call = call_of_body("", ";", {one}, block, format_.step);
    std::string edge = format_.controlled(loop, call + " // at the edge");
    if (edge.find('\n') != edge.npos)
      edge = fmt::format("{} // at the edge\n{}{}", loop, format_.body + format_.step, call);
    return {call_of_body("if (", ") return;", threads, block), edge};
  }

  /// What the special kernel has, for its comment.
  Strings advantages() const {
    Strings all;
    if (coarsening_) all.push_back(fmt::format("{} elements a thread", coarsening_->count));
    if (request_.block) all.emplace_back("another block size");
    if (!request_.facts.empty() || !request_.constant_sizes.empty())
      all.emplace_back("known values");
    if (!request_.aligned.empty()) all.emplace_back("wide accesses");
    if (!request_.restricting.empty()) all.emplace_back("no aliasing");
    if (request_.register_cap || all.empty()) all.emplace_back("another register limit");
    return all;
  }

  std::string special_kernel() {
    Edits edits = attributes_for(draft_, plan_.special_threads);
    append(edits, request_.restricting);
    append(edits, request_.always_restricting);
    edits.push_back({*source_.name, plan_.special});
    KernelText::Leading leading{.template_parameter = plan_.pins ? "bool " + fresh("Pinned") : ""};
    for (int d = 0; d < 3; ++d)
      if (request_.has_surplus.at(d)) leading.parameters.push_back("unsigned " + thread_count(d));
    Strings statements = assumptions();
    append(statements, work());
    std::string head = text_.head(edits, leading);
    if (plan_.pins) head = replaced(head, "extern \"C\" ", "");
    const std::string remark =
        fmt::format("{}// Faster, with {}.", format_.outer, in_words(advantages()));
    const std::string pointer = fmt::format(" `{}` chooses.", launcher_.name);
    const std::string whole = fmt::format("\n\n{}{}\n{}{}", remark,
                                          (remark + pointer).size() <= longest_line ? pointer : "",
                                          format_.outer, format_.function(head, statements));
    return plan_.pins ? text_.with_cpp_linkage(whole) : whole;
  }

  Draft &draft_;
  const Evidence &evidence_;
  const SourceKernel &source_;
  const LaunchRequest &request_;
  const std::optional<Coarsening> &coarsening_;
  General general_;
  KernelText text_;
  const Formatting &format_;
  Launcher launcher_;
  LaunchPlan plan_;
  Geometry old_;
  Geometry new_;
};

} // namespace

Candidate guard_at_launch(Draft &draft, General general) {
  return LaunchGuardWriter(draft, general).write();
}

} // namespace spillway
