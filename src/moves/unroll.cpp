// An unroll factor for each loop. A factor at or above a constant trip count unrolls fully, so a
// bare `#pragma unroll`, which can take a compiler hours, is never needed.
#include "moves/move.h"

#include <fmt/format.h>

namespace spillway {
namespace {

constexpr std::array inner_factors{8, 16, 4, 32, 2, 1};
constexpr std::array outer_factors{16, 2, 4, 1}; // the first is for a count that becomes constant
constexpr std::array far_factors{64, 32, 128};
constexpr size_t most_loops = 12;
constexpr double most_instructions = 8192; // an SM's instruction cache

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

const CrowdedLoop *study_of(const Subject &subject, const Loop &loop) {
  const auto &known = subject.crowding.loops;
  const auto studied = std::ranges::find(known, loop.keyword, &CrowdedLoop::keyword);
  return studied == known.end() ? nullptr : &*studied;
}

double instructions_at(const CrowdedLoop *studied, int factor) {
  return studied == nullptr ? 0
                            : studied->report.instructions_per_trip() *
                                  std::min<int64_t>(factor, studied->trips.value_or(factor));
}

/// Leaves out what would give today's code or another factor's, or take long to compile and lose.
bool is_worth_trying(const Subject &subject, const Loop &loop, int factor) {
  const CrowdedLoop *studied = study_of(subject, loop);
  if (studied == nullptr) return true;
  const int64_t trips = studied->trips.value_or(INT64_MAX);
  if (studied->report.fate == LoopReport::fully_unrolled)
    return factor < trips && !studied->indexes_own_array;
  const bool another_covers = factor / 2 >= trips && (loop.innermost || trips <= 4);
  return factor == 1 || (!another_covers && instructions_at(studied, factor) <= most_instructions);
}

bool is_rolled(const Subject &subject, const Loop &loop) {
  return std::ranges::none_of(subject.crowding.loops, [&](const CrowdedLoop &studied) {
    return studied.keyword == loop.keyword && studied.report.fate != LoopReport::kept;
  });
}

std::vector<Loop> likeliest_loops(const Subject &subject) {
  std::vector<Loop> loops = subject.source.loops;
  std::ranges::stable_sort(loops, std::greater(), [&](const Loop &loop) {
    return std::tuple(is_rolled(subject, loop), loop.innermost, loop.depth);
  });
  loops.resize(std::min(loops.size(), most_loops));
  return loops;
}

/// Nothing if together they would grow too long.
Plan unroll_innermost(const Subject &subject, int factor) {
  Plan plan;
  double instructions = 0;
  for (const Loop &loop : likeliest_loops(subject))
    if (loop.innermost && is_rolled(subject, loop) && is_worth_trying(subject, loop, factor)) {
      plan.push_back(unroll(subject, loop, factor));
      instructions += instructions_at(study_of(subject, loop), factor);
    }
  return factor == 1 || instructions <= most_instructions ? plan : Plan{};
}

} // namespace

// Unless it is allowed more, ptxas keeps to 32 registers, however far a loop is unrolled.
std::vector<Plan> propose_loads_in_flight(const Subject &subject) {
  if (!subject.is_sparse()) return {};
  const std::vector<Plan> caps = propose_register_caps(subject);
  std::vector<Plan> plans;
  for (int factor : far_factors)
    if (const Plan plan = unroll_innermost(subject, factor); !plan.empty())
      plans.push_back(caps.empty() ? plan : combine(plan, caps.back()));
  return plans;
}

std::vector<Plan> propose_unroll_factors(const Subject &subject) {
  std::vector<Plan> plans;
  for (int factor : inner_factors) // all at once first: it finds much with few candidates
    if (const Plan plan = unroll_innermost(subject, factor); plan.size() > 1) plans.push_back(plan);
  for (const Loop &loop : likeliest_loops(subject))
    for (int factor : loop.innermost ? std::span<const int>(inner_factors) : outer_factors)
      if (is_worth_trying(subject, loop, factor)) plans.push_back({unroll(subject, loop, factor)});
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
