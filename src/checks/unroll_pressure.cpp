#include "checks/check.h"
#include "support/error.h"
#include "toolchain/toolchain.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
An unrolled loop keeps the loads and the partial results of several trips in registers at once. The
finding is confirmed by compiling again with `#pragma unroll 1` on the loop: that must give a fifth more waves
or fewer spills, and no more stack. It is a warning where the source asks for the unrolling, and a
note where the compiler chose it.

Not reported: a tree of shuffles, which is slower when rolled up, and the compiler's own unrolling in a
large kernel that keeps 60% occupancy or more. Fewer waves are not always slower. `--unroll FILE:LINE=1,2,4,8` sets the factors side by side, and
`spillway tune` times them.
)";

/// The unrolled loops that come near the peak, those with the most copies first.
std::vector<const StudiedLoop *> suspects(const Case &kernel) {
  constexpr size_t most = 2;
  const auto &known = kernel.explanation.registers;
  const int peak = known ? known->peak.live.registers : 0;
  std::vector<const StudiedLoop *> loops;
  for (const StudiedLoop &loop : kernel.study.loops)
    if (loop.source != nullptr && loop.source->keyword &&
        (loop.source->hint || loop.source->request.kind == UnrollRequest::none) &&
        loop.report.copies > 1 && 10 * loop.report.registers >= 9 * peak &&
        !is_shuffle_tree(kernel, loop) && (loop.main != nullptr || !indexes_own_array(loop)))
      loops.push_back(&loop);
  std::ranges::stable_sort(loops, std::greater(),
                           [](const StudiedLoop *loop) { return loop->report.copies; });
  loops.resize(std::min(loops.size(), most));
  return loops;
}

std::optional<Resources> resources_rolled(const Case &kernel, const StudiedLoop &loop) try {
  const Build rolled = build_with_unroll_factor(kernel.compiled, *loop.source, 1, false);
  const Kernel *same = rolled.binary.find(kernel.facts.kernel.symbol);
  return same != nullptr ? std::optional(same->resources) : std::nullopt;
} catch (const CompileError &) {
  return std::nullopt; // what cannot be confirmed is not reported
}

Findings find(const Case &kernel) {
  const Explanation &now = kernel.explanation;
  const Resources &used = now.kernel.resources;
  if (!kernel.compiled.unit ||
      !toolchain_for(*kernel.compiled.unit, now.target).no_unroll_factors.empty() ||
      (now.occupancy.limiter != Limiter::registers && used.spill_bytes == 0))
    return {};
  Findings found;
  for (const StudiedLoop *loop : suspects(kernel)) {
    const bool asked = loop->report.request.kind != UnrollRequest::none;
    if (!asked && used.spill_bytes == 0 && kernel.has_waves_enough()) continue;
    if (--kernel.compiles_left < 0) break;
    const auto rolled = resources_rolled(kernel, *loop);
    if (!rolled || rolled->stack_bytes - rolled->spill_bytes > used.stack_bytes - used.spill_bytes)
      continue;
    const int waves = now.occupancy_with(*rolled).waves;
    const bool gains = waves > now.occupancy.waves ? rolled->spill_bytes <= used.spill_bytes
                                                   : waves == now.occupancy.waves &&
                                                         2 * rolled->spill_bytes < used.spill_bytes;
    if (!gains || (used.spill_bytes == 0 && 5 * waves < 6 * now.occupancy.waves)) continue;
    found.push_back(
        {asked ? Finding::warning : Finding::note, loop->report.place,
         fmt::format("{} {}{} times, this loop {}", asked ? "unrolled" : "unrolled by the compiler",
                     loop->report.copies_are_a_limit ? "up to " : "", *loop->report.copies,
                     waves > now.occupancy.waves
                         ? fmt::format("takes the kernel from {} to {} {}", rolled->registers,
                                       used.registers, kernel.registers())
                         : "makes the kernel spill"),
         waves > now.occupancy.waves
             ? fmt::format("{} {} in place of {}", now.occupancy.waves, kernel.waves(), waves)
             : fmt::format("{} B of spills in place of {}", used.spill_bytes, rolled->spill_bytes),
         fmt::format("write `#pragma unroll 1`, or compare smaller factors: --unroll {}:{}=1,2,4,8",
                     display_path(loop->report.place.file), loop->report.place.line),
         std::max(kernel.share_of_occupancy(waves), kernel.share_of(kernel.spills()) / 2)});
  }
  return found;
}

} // namespace

extern const Check unroll_pressure{
    "unroll-pressure", "Unrolling a loop costs occupancy", page, find, true, false};

} // namespace spillway
