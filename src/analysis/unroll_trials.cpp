#include "analysis/unroll_trials.h"

#include "support/error.h"
#include "support/parallel.h"
#include "toolchain/toolchain.h"

namespace spillway {
namespace {

/// The outermost loop that starts on the line, or whose hint stands there.
const SourceLoop *loop_named(const SourceModel &source, const NamedLine &line) {
  for (const Routine &routine : source.outline)
    for (const SourceLoop &loop : routine.loops)
      if (line.means(loop.extent.begin) ||
          (loop.hint && line.means({routine.file, loop.hint->line})))
        return &loop;
  return nullptr;
}

/// Most waves first, since they hide latency; then the smallest factor that gets nearly all of the
/// saving in instructions. One that adds to the stack is out.
void recommend(UnrollComparison &comparison) {
  constexpr double near_enough = 1.05;
  std::vector<UnrollTrial> left = comparison.trials;
  const auto keep_least = [&](auto cost, double slack) {
    const double least = cost(std::ranges::min(left, {}, cost));
    return std::erase_if(left,
                         [&](const UnrollTrial &trial) { return cost(trial) > least * slack; }) > 0;
  };
  const bool stack =
      keep_least([](const UnrollTrial &trial) { return trial.kernel.resources.stack_bytes; }, 1);
  const bool waves = keep_least([](const UnrollTrial &trial) { return -trial.waves; }, 1);
  keep_least([](const UnrollTrial &trial) { return trial.loop.instructions_per_trip(); },
             near_enough);
  comparison.recommended = std::ranges::min(left, {}, &UnrollTrial::factor).factor;
  Strings among;
  if (stack) among.emplace_back("the least stack");
  if (waves) among.emplace_back("the highest occupancy");
  comparison.reason = "the smallest factor within 5% of the fewest instructions a trip" +
                      (among.empty() ? "" : ", of those with " + join(among, " and "));
}

} // namespace

Build build_with_unroll_factor(const Compiled &original, const SourceLoop &loop, int factor,
                               bool with_remarks) {
  if (!loop.keyword || (loop.request.kind != UnrollRequest::none && !loop.hint))
    throw InputError(
        "the loop on line {} or its unroll hint comes from a macro, so it cannot be edited",
        loop.extent.begin.line);
  Edits edits{{loop.keyword->before(),
               fmt::format("\n#pragma unroll {}\n#line {}\n{:{}}", factor, loop.extent.begin.line,
                           "", loop.extent.begin.column - 1)}};
  if (loop.hint) edits.push_back({*loop.hint, std::string(loop.hint->end - loop.hint->begin, ' ')});
  return build(*original.unit, original.build.target,
               {.edited = apply_edits(original.source.texts, edits),
                .with_ir = with_remarks && original.build.target.vendor() == Vendor::nvidia,
                .with_remarks = with_remarks,
                .limits = original.limits});
}

bool compare_unroll_factors(const Compiled &original, const UnrollQuestion &question,
                            std::vector<Explanation> &kernels) {
  if (const auto why = toolchain_for(*original.unit, original.build.target).no_unroll_factors;
      !why.empty())
    throw InputError("--unroll cannot compare factors for {}: {}", original.build.target.name, why);
  const SourceLoop *loop = loop_named(original.source, question.line);
  if (loop == nullptr) return false;
  std::vector<std::vector<std::optional<UnrollTrial>>> trials(question.factors.size());
  parallel_for(trials.size(), [&](size_t i) {
    const Build built = build_with_unroll_factor(original, *loop, question.factors[i], true);
    const BuildStudy shared(built, original.source);
    for (const Explanation &one : kernels) {
      std::optional<UnrollTrial> &trial = trials[i].emplace_back();
      const Kernel *kernel = built.binary.find(one.kernel.symbol);
      if (kernel == nullptr) continue;
      const KernelStudy study(shared, *kernel);
      for (const StudiedLoop &studied : study.loops)
        if (studied.source != nullptr && studied.source->keyword == loop->keyword)
          trial = {question.factors[i], studied.report, *kernel,
                   one.occupancy_with(kernel->resources).waves};
    }
  });
  for (size_t k = 0; k < kernels.size(); ++k) {
    UnrollComparison comparison;
    for (const auto &of_factor : trials)
      if (of_factor[k]) comparison.trials.push_back(*of_factor[k]);
    if (comparison.trials.empty()) continue;
    recommend(comparison);
    kernels[k].unrolling = std::move(comparison);
  }
  return true;
}

} // namespace spillway
