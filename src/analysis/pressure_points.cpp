#include "analysis/pressure_points.h"

#include "analysis/study.h"

#include <set>

namespace spillway {
namespace {

std::vector<CallPressure> find_calls(const KernelFacts &facts, int peak) {
  constexpr size_t large = 100; // instructions
  std::vector<CallPressure> calls;
  for (const Routine *routine : facts.routines) {
    const std::vector<int> code =
        routine == facts.routines[0] ? std::vector<int>{} : facts.instructions_in(routine->extent);
    const bool called = std::ranges::any_of(code, [&](int i) {
      return facts.code.function_of(i) != 0 && routine->extent.holds(facts.chain_of(i).back());
    });
    if (called || (code.size() >= large && contains(code, peak)))
      calls.push_back({routine->at, !called});
  }
  return calls;
}

} // namespace

PressurePoints find_pressure_points(const KernelStudy &study) {
  constexpr size_t most_points = 4;
  const auto peak = study.pressure.peak();
  if (!peak) return {};
  PressurePoints pressure{.peak = study.pressure.at(*peak).registers,
                          .calls = find_calls(study.facts, *peak)};
  std::set<int> points{*peak};
  for (const StudiedLoop &loop : study.loops) {
    if (loop.source == nullptr) continue;
    pressure.loops.push_back({loop.report, loop.source->keyword.value_or(Span{}),
                              loop.source->extent, loop.source->trips, indexes_own_array(loop)});
    if (loop.main != nullptr && pressure.is_near_peak(loop.report.registers) &&
        points.size() < most_points)
      points.insert(study.pressure.peak_among(loop.instructions).value_or(*peak));
  }
  for (int point : points)
    append(pressure.holders, study.pressure.snapshot(point, study.namer).holders);
  return pressure;
}

} // namespace spillway
