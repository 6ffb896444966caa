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
#include "moves/launch/special_kernel.h"
#include "source/kernel_uses.h"

namespace spillway {
namespace {

/// Static shared memory that a restructuring may add, for the warps of a team.
constexpr int room_for_teams = 16 << 10;

class LaunchGuardWriter {
public:
  LaunchGuardWriter(Draft &draft, General general)
      : draft_(draft), evidence_(draft.evidence), source_(evidence_.source),
        request_(draft.request), general_(general), text_(evidence_, evidence_.texts(), source_),
        format_(text_.format), launcher_(text_),
        plan_{.form = LaunchPlan::guard_at_launch, .regrouping = regrouping_of(draft)},
        old_(evidence_.main_launch().geometry),
        layout_(request_, plan_.regrouping, old_,
                fixes_block() ? std::optional(old_.block) : std::nullopt),
        new_(Relaunch{layout_.launched}.geometry_for(evidence_.main_launch())) {}

  Candidate write() {
    if (volume(new_.block) > max_block_threads)
      throw Refusal("so large a block needs several elements a thread");
    if (needs_special_kernel()) plan_.special = text_.name_with("_tuned");
    choose_guard();
    if (tests().empty()) throw Refusal("the launch would have nothing to test");
    const Span end = source_.body.after();
    Edits body;
    Edits special;
    Edits general;
    std::vector<KernelParameter> added;
    if (!plan_.special.empty()) {
      KernelWriter kernels(draft_, text_, plan_, layout_);
      body = kernels.body_as_function();
      std::string kernel = kernels.special_kernel(launcher_.name);
      if (!branch_test().empty())
        kernel = fmt::format("\n\n#if {}{}\n#endif", branch_test(), kernel.substr(1));
      special = {{end, text_.fact_test_definition(request_.facts) + kernel}};
      general = {{end, kernels.general_kernel(general_)}};
      added = kernels.parameters();
    } else {
      special = request_.always_restricting;
    }
    if (plan_.regrouping || request_.restructures())
      plan_.relaunch = {layout_.launched, added, request_.adds_threads};
    if (launcher_.wrapped) require_no_hidden_constant(added);
    Edits host = launcher_.site_edits();
    Strings statements = request_.launch_declarations;
    append(statements, special_launch(added));
    const Span home = launcher_.wrapped ? launcher_.wrapped->wrapper.end.value_or(end) : end;
    Strings all_tests = configuration_tests();
    append(all_tests, tests());
    for (const std::string &declaration : request_.type_declarations)
      host.push_back({end, "\n\n" + format_.outer + declaration});
    host.push_back({home, launcher_.definition(all_tests, statements, comment(), branch_test())});
    const Edits top = plan_.guard.apart || !plan_.guard.apart_groups.empty()
                          ? apart_definition(evidence_)
                          : Edits{};
    return {.edits = with({top, body, general, special, host}),
            .launch = plan_,
            .device_edits = with({body, general, special}),
            .special_edits = with({body, special})};
  }

private:
  Edits with(std::initializer_list<Edits> parts) const {
    Edits all;
    for (const Edits &part : parts) append(all, part);
    const Program &program = draft_.program();
    return program.with(rebased(program.edits(), all)).edits();
  }

  std::string branch_test() const {
    return join(Strings(request_.branch_tests.begin(), request_.branch_tests.end()), " && ");
  }

  bool fixes_block() const {
    return plan_.regrouping || request_.fixes_block ||
           (evidence_.main_launch().block_is_steady() &&
            std::ranges::count(request_.constant_sizes, LaunchSize::block, &LaunchSize::kind) > 0);
  }

  bool needs_special_kernel() const {
    return !facts_of(request_, new_).empty() || contains(request_.has_surplus, true) ||
           request_.register_cap || request_.coarsening || general_ == General::fits_large_blocks ||
           request_.has_general_tier || request_.map || request_.most_blocks > 0 ||
           !request_.template_parameters.empty() || !request_.body_parameters.empty() ||
           volume(new_.block) > std::max<int64_t>(always_launchable, volume(old_.block));
  }

  /// The special kernel may take more registers than the general one, in this build or another. So
  /// it gets only the blocks that its bounds make room for.
  void choose_guard() {
    Guard &guard = plan_.guard = facts_of(request_, old_);
    guard.least_blocks = request_.least_blocks;
    guard.apart_groups = request_.apart_groups;
    if (request_.has_general_tier) plan_.pins = take_pins(guard);
    if (plan_.pins && plan_.pins->empty()) throw Refusal("no value is pinned");
    for (int d = 0; fixes_block() && d < 3; ++d)
      guard.sizes[{LaunchSize::block, d}] = old_.block.at(d);
    std::vector<Formula> all = request_.tests;
    append(all, layout_.tests);
    for (const Formula &test : all)
      if (test.number().value_or(0) == 0 && !contains(guard.tests, test) && !is_implied(test))
        guard.tests.push_back(test);
    const bool block_varies = !layout_.launched.block[0].number();
    int64_t threads = volume(new_.block);
    if (block_varies && !request_.register_cap) {
      threads = always_launchable;
      for (const KnownLaunch &launch : evidence_.launches)
        threads = std::max(threads, volume(launch.geometry.block));
    }
    plan_.special_threads = static_cast<int>(threads);
    if (block_varies && !has_own_bounds(evidence_) && !plan_.special.empty())
      guard.most_threads = plan_.special_threads;
  }

  bool is_implied(const Formula &test) const {
    return std::ranges::any_of(plan_.guard.sizes, [&](const auto &size) {
      return test == is_equal(size.first, size.second);
    });
  }

  std::string text_of(const Formula &formula) const {
    return formula.text(launcher_.configuration);
  }

  Strings tests_of(const Guard &guard) const {
    Strings tests = text_.fact_tests(guard);
    append(tests, text_.alignment_tests(guard));
    for (const auto &[size, value] : guard.sizes)
      tests.push_back(fmt::format("{} == {}", text_of(size), value));
    if (guard.most_threads)
      tests.push_back(fmt::format("{0}.x * {0}.y * {0}.z <= {1}", launcher_.configuration[1],
                                  *guard.most_threads));
    for (const Formula &test : guard.tests) tests.push_back(text_of(test));
    return tests;
  }

  Strings tests() const {
    Strings tests = request_.build_tests;
    append(tests, tests_of(plan_.guard));
    if (request_.needs_default_stream && launcher_.configuration.size() > 3)
      tests.push_back("!" + launcher_.configuration[3]);
    if (const int64_t least = plan_.guard.least_blocks; least > 1) {
      Strings sides;
      for (int d = 0; d < std::max(1, rank_of(old_.grid)); ++d)
        sides.push_back(text_of(Formula::grid(d)));
      tests.push_back(fmt::format("{} >= {}", join(sides, " * "), least));
    }
    append(tests, apart_tests(source_, plan_.guard)); // the dearest, so the last
    return tests;
  }

  /// The special kernel has none of the attributes that the program gives the kernel, and a
  /// wrapper's caller may ask for shared memory in a way that the source does not show.
  Strings configuration_tests() const {
    const std::optional<WrapperCall> &wrapped = launcher_.wrapped;
    if (wrapped && request_.needs_default_stream)
      throw Refusal("`{}` chooses its stream", wrapped->wrapper.name);
    Strings tests = wrapped ? wrapped->attribute_tests() : Strings{};
    if (plan_.special.empty() || launcher_.configuration.size() < 3) return tests;
    const std::string &shared = launcher_.configuration[2];
    const bool is_raised = evidence_.uses != nullptr && evidence_.uses->may_set_attributes();
    const bool may_add_shared =
        request_.restructures() || request_.demotion_block || request_.spills_to_shared;
    if (!evidence_.has_dynamic_shared && (is_raised || (wrapped && may_add_shared)))
      tests.push_back(shared + " == 0");
    else if (is_raised)
      tests.push_back(
          fmt::format("{} <= {} * 1024", shared,
                      (default_shared_limit - (may_add_shared ? room_for_teams : 0)) >> 10));
    return tests;
  }

  /// The launcher names the user's constants, and must not hide one with a wrapper's parameter.
  void require_no_hidden_constant(const std::vector<KernelParameter> &added) const {
    std::vector<Formula> formulas = plan_.guard.tests;
    formulas.insert(formulas.end(), layout_.launched.grid.begin(), layout_.launched.grid.end());
    for (const KernelParameter &one : added) append(formulas, one.words);
    std::string code = join(request_.build_tests, " ") + join(request_.launch_declarations, " ");
    for (const Formula &formula : formulas) code += " " + formula.text({"grid", "block"});
    for (const std::string &name : launcher_.wrapped->inputs)
      if (name != "grid" && name != "block" && mentions(code, name))
        throw Refusal("its wrapper has a parameter `{}`, which would hide a constant", name);
  }

  /// The grid (0) or the block (1) of the special launch.
  std::string shape_text(size_t part) const {
    const std::array<Formula, 3> &sizes =
        part == 0 ? layout_.launched.grid : layout_.launched.block;
    const std::array<Formula, 3> &given = part == 0 ? layout_.given.grid : layout_.given.block;
    Strings parts;
    for (const Formula &size : sizes) parts.push_back(size.unsigned_text(launcher_.configuration));
    if (!launcher_.is_flat(part)) return size_text(parts);
    for (int d = 1; d < 3; ++d)
      if (sizes.at(d) != given.at(d) && sizes.at(d).number() != 1)
        throw Refusal("`{}` launches in one dimension only", launcher_.wrapped->wrapper.name);
    return parts[0];
  }

  Strings special_launch(const std::vector<KernelParameter> &added) const {
    Strings parts = launcher_.configuration;
    if (layout_.launched.grid != layout_.given.grid) parts[0] = shape_text(0);
    if (plan_.regrouping || request_.map) parts[1] = shape_text(1);
    Strings leading;
    for (const KernelParameter &one : added)
      leading.push_back(one.argument.empty()
                            ? one.words.at(0).unsigned_text(launcher_.configuration)
                            : one.argument);
    if (!plan_.pins)
      return launcher_.launch(plan_.special.empty() ? launcher_.general_name()
                                                    : text_.instance_of(plan_.special),
                              parts, leading);
    const std::string indent = format_.body + format_.step;
    const std::string test = conjunction(tests_of(*plan_.pins), indent + " ");
    const std::string kernels = fmt::format("? {} : {})", text_.instance_of(plan_.special, "true"),
                                            text_.instance_of(plan_.special, "false"));
    const bool fits = (indent + test + kernels).size() + 2 <= longest_line;
    return launcher_.launch(
        fmt::format("({}{}{}\n{}    ", test, fits ? " " : "\n" + indent + "    ", kernels, indent),
        parts, leading);
  }

  /// A special kernel has its own.
  std::string comment() const {
    Strings all = request_.advantages;
    if (request_.block) all.emplace_back("the same threads in other blocks");
    return plan_.special.empty() ? fmt::format("Faster, with {}.", in_words(all)) : "";
  }

  Draft &draft_;
  const Evidence &evidence_;
  const SourceKernel &source_;
  const LaunchRequest &request_;
  General general_;
  KernelText text_;
  const Formatting &format_;
  Launcher launcher_;
  LaunchPlan plan_;
  Geometry old_;
  Layout layout_;
  Geometry new_;
};

} // namespace

Candidate guard_at_launch(Draft &draft, General general) {
  return LaunchGuardWriter(draft, general).write();
}

} // namespace spillway
