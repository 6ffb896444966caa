#include "analysis/crowding.h"

#include "analysis/study.h"

#include <set>

namespace spillway {
namespace {

std::vector<CrowdedCall> find_calls(const KernelFacts &facts, int peak) {
  constexpr size_t large = 100; // instructions
  std::vector<CrowdedCall> calls;
  for (const Routine *routine : facts.routines) {
    const std::vector<int> code = routine == facts.routines[0]
                                      ? std::vector<int>{}
                                      : facts.instructions_in(*routine, routine->extent);
    const bool called = std::ranges::any_of(code, [&](int i) {
      return facts.code.function_of(i) != 0 &&
             holds(*routine, routine->extent, facts.chain_of(i).back());
    });
    if (called || (code.size() >= large && contains(code, peak)))
      calls.push_back({location_in(*routine, routine->at), !called});
  }
  return calls;
}

} // namespace

Crowding find_crowding(const KernelStudy &study) {
  constexpr size_t most_points = 4;
  const auto peak = study.pressure.peak();
  if (!peak) return {};
  Crowding crowding{.peak = study.pressure.at(*peak).registers,
                    .calls = find_calls(study.facts, *peak)};
  std::set<int> points{*peak};
  for (const StudiedLoop &loop : study.loops) {
    if (loop.source == nullptr) continue;
    crowding.loops.push_back({loop.report, loop.source->keyword.value_or(Span{}),
                              loop.source->extent, loop.source->trips, indexes_own_array(loop)});
    if (loop.main != nullptr && crowding.is_near_peak(loop.report.registers) &&
        points.size() < most_points)
      points.insert(study.pressure.peak_among(loop.instructions).value_or(*peak));
  }
  for (int point : points)
    append(crowding.holders, study.pressure.snapshot(point, study.namer).holders);
  return crowding;
}

} // namespace spillway
