// An unroll factor for each loop. A factor at or above a constant trip count unrolls fully, so a
// bare `#pragma unroll`, which can take a compiler hours, is never needed.
#include "moves/move.h"

#include <fmt/format.h>

namespace spillway {
namespace {

constexpr std::array inner_factors{8, 16, 4, 32, 2, 1};
constexpr std::array outer_factors{2, 4, 1};
constexpr size_t most_loops = 12;

Edit pragma_edit(const Loop &loop, std::string_view text, int factor) {
  const std::string pragma = fmt::format("#pragma unroll {}", factor);
  if (loop.pragma) return {*loop.pragma, pragma};
  const size_t start = line_start(text, loop.keyword.begin);
  const std::string_view indent = indent_at(text, start);
  if (start + indent.size() < loop.keyword.begin) // the loop shares its line, and a pragma cannot
    return {loop.keyword.before(), fmt::format("\n{0}{1}\n{0}", indent, pragma)};
  return {{loop.keyword.file, start, start, loop.keyword.line},
          fmt::format("{}{}\n", indent, pragma)};
}

Move unroll(const Subject &subject, const Loop &loop, int factor) {
  const Edit edit = pragma_edit(loop, subject.texts.at(loop.keyword.file), factor);
  return {.kind = "unroll",
          .slot = fmt::format("unroll {} {}", loop.keyword.file.string(), loop.keyword.begin),
          .description = fmt::format("unroll {} at line {}", factor, loop.keyword.line),
          .place = loop.keyword,
          .apply = [edit](Rewrite &rewrite) { rewrite.edits.push_back(edit); }};
}

} // namespace

std::vector<Plan> propose_unroll_factors(const Subject &subject) {
  std::vector<Loop> loops = subject.source.loops;
  std::ranges::stable_sort(loops, std::greater(),
                           [](const Loop &l) { return std::pair(l.innermost, l.depth); });
  loops.resize(std::min(loops.size(), most_loops));

  std::vector<Plan> plans;
  if (std::ranges::count(loops, true, &Loop::innermost) > 1)
    for (int factor : inner_factors) { // all at once first: it finds much with few candidates
      Plan &plan = plans.emplace_back();
      for (const Loop &loop : loops)
        if (loop.innermost) plan.push_back(unroll(subject, loop, factor));
    }
  for (const Loop &loop : loops)
    for (int factor : loop.innermost ? std::span<const int>(inner_factors) : outer_factors)
      plans.push_back({unroll(subject, loop, factor)});
  return plans;
}

std::vector<Plan> propose_other_unrolling(const Subject &subject) {
  constexpr int most_trips = 64;
  std::array<Plan, 4> plans; // less by half; not at all; twice; and more
  for (const CrowdedLoop &crowded : subject.crowding.loops) {
    const auto loop = std::ranges::find(subject.source.loops, crowded.keyword, &Loop::keyword);
    const LoopReport &report = crowded.report;
    if (loop == subject.source.loops.end() || !report.copies) continue;
    // Rolled up, a loop over a thread's own array puts that on the stack. Unrolled, it frees it.
    if (crowded.indexes_own_array) {
      if (report.fate == LoopReport::kept && crowded.trips && *crowded.trips <= most_trips)
        plans[3].push_back(unroll(subject, *loop, static_cast<int>(*crowded.trips)));
    } else if (*report.copies > 1 &&
               (report.registers == 0 ||
                subject.crowding.is_near_peak(report.registers))) { // 0: its code bears other lines
      const int half = static_cast<int>(std::bit_floor<unsigned>(*report.copies / 2));
      plans[0].push_back(unroll(subject, *loop, std::min(half, 4)));
      if (half > 1) plans[1].push_back(unroll(subject, *loop, 1));
      if (half > 2) plans[2].push_back(unroll(subject, *loop, 2));
    }
  }
  return {plans.begin(), plans.end()};
}

} // namespace spillway
