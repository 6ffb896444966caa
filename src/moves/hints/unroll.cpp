// An unroll factor for each loop. A factor at or above a constant trip count unrolls fully, so a
// bare `#pragma unroll`, which can take a compiler hours, is never needed.
//
//   for (...)      becomes      #pragma unroll 8
//                               for (...)
#include "moves/hints/unroll.h"

#include "moves/draft.h"
#include "source/kernel_lambda.h"
#include "source/tokens.h"

namespace spillway {
namespace {

constexpr std::array inner_factors{8, 16, 4, 32, 2, 1};
constexpr std::array outer_factors{16, 2, 4, 1}; // the first is for a count that becomes constant
constexpr size_t most_loops = 12;
constexpr double most_instructions = 8192; // an SM's instruction cache

/// A compiler for the host would warn of the pragma.
Edit pragma_edit(const Span &keyword, std::string_view text, int64_t factor, bool host_sees_it) {
  std::string pragma = fmt::format("#pragma unroll {}", factor);
  const size_t start = line_start(text, keyword.begin);
  const std::string_view indent = indent_at(text, start);
  if (const auto own = unroll_pragma_before(keyword, text)) return {*own, pragma};
  if (host_sees_it) pragma = fmt::format("#ifdef __CUDA_ARCH__\n{0}{1}\n{0}#endif", indent, pragma);
  if (start + indent.size() < keyword.begin) // the loop shares its line, and a pragma cannot
    return {keyword.before(), fmt::format("\n{0}{1}\n{0}", indent, pragma)};
  return {{keyword.file, start, start, keyword.line}, fmt::format("{}{}\n", indent, pragma)};
}

void apply(Draft &draft, Steps steps) {
  if (draft.request.unrolls_loops) throw Refusal("another move has unrolled its loops");
  const SourceKernel &source = draft.evidence.source;
  for (const Step &step : steps) {
    const Span keyword = rebased(draft.program().edits(), {{step.anchor}})[0].span;
    draft.edit_current(
        {pragma_edit(keyword, draft.program().texts().at(keyword.file), step.parameters.at(0),
                     source.is_lambda && source.lambda->is_portable)});
  }
}

Step unroll(const OwnLoop &loop, int factor) {
  return {.move = &moves::unroll,
          .anchor = *loop.keyword,
          .parameters = {factor},
          .description = fmt::format("unroll {} at line {}", factor, loop.keyword->line)};
}

const LoopPressure *study_of(const Evidence &evidence, const OwnLoop &loop) {
  const auto &known = evidence.pressure.loops;
  const auto studied = std::ranges::find(known, *loop.keyword, &LoopPressure::keyword);
  return studied == known.end() ? nullptr : &*studied;
}

double instructions_at(const LoopPressure *studied, int factor) {
  return studied == nullptr ? 0
                            : studied->report.instructions_per_trip() *
                                  std::min<int64_t>(factor, studied->trips.value_or(factor));
}

/// Leaves out what would give today's code or another factor's, or take long to compile and lose.
bool is_worth_trying(const Evidence &evidence, const OwnLoop &loop, int factor) {
  const LoopPressure *studied = study_of(evidence, loop);
  if (studied == nullptr) return true;
  const int64_t trips = studied->trips.value_or(INT64_MAX);
  if (studied->report.fate == LoopReport::fully_unrolled)
    return factor < trips && !studied->indexes_own_array;
  const bool another_covers = factor / 2 >= trips && (loop.innermost || trips <= 4);
  return factor == 1 || (!another_covers && instructions_at(studied, factor) <= most_instructions);
}

bool is_rolled(const Evidence &evidence, const OwnLoop &loop) {
  return std::ranges::none_of(evidence.pressure.loops, [&](const LoopPressure &studied) {
    return studied.keyword == loop.keyword && studied.report.fate != LoopReport::kept;
  });
}

std::vector<OwnLoop> likeliest_loops(const Evidence &evidence) {
  std::vector<OwnLoop> loops = evidence.loops;
  std::ranges::stable_sort(loops, std::greater(), [&](const OwnLoop &loop) {
    return std::tuple(is_rolled(evidence, loop), loop.innermost, loop.depth);
  });
  loops.resize(std::min(loops.size(), most_loops));
  return loops;
}

/// An outer loop and the short ones within it, all written out. Either alone may well lose.
Schedule unroll_nest(const Evidence &evidence, const OwnLoop &outer) {
  constexpr int most_trips = 32;
  constexpr int factor = outer_factors[0];
  Schedule schedule{unroll(outer, factor)};
  double instructions = 0;
  for (const OwnLoop &loop : evidence.loops) {
    if (loop.keyword == outer.keyword || !outer.extent.holds(loop.extent.begin)) continue;
    const LoopPressure *studied = study_of(evidence, loop);
    if (!loop.innermost || studied == nullptr || studied->trips.value_or(INT64_MAX) > most_trips)
      return {};
    if (studied->report.fate != LoopReport::fully_unrolled)
      schedule.push_back(unroll(loop, most_trips));
    instructions += factor * instructions_at(studied, most_trips);
  }
  return schedule.size() > 1 && instructions <= most_instructions ? schedule : Schedule{};
}

Proposals propose_unroll_factors(const Evidence &evidence) {
  Proposals proposals;
  for (const OwnLoop &loop : likeliest_loops(evidence)) proposals.add(unroll_nest(evidence, loop));
  for (int factor : inner_factors) // all at once first: it finds much with few candidates
    if (const Schedule schedule = unroll_innermost(evidence, factor); schedule.size() > 1)
      proposals.add(schedule);
  for (const OwnLoop &loop : likeliest_loops(evidence))
    for (int factor : loop.innermost ? std::span<const int>(inner_factors) : outer_factors)
      if (is_worth_trying(evidence, loop, factor)) proposals.add({unroll(loop, factor)});
  return proposals;
}

Proposals propose_other_unrolling(const Evidence &evidence) {
  constexpr int most_trips = 64;
  std::array<Schedule, 4> schedules; // less by half; not at all; twice; and more
  for (const LoopPressure &studied : evidence.pressure.loops) {
    const auto loop = std::ranges::find(evidence.loops, studied.keyword, &OwnLoop::keyword);
    const LoopReport &report = studied.report;
    if (loop == evidence.loops.end() || !report.copies) continue;
    // Rolled up, a loop over a thread's own array puts that on the stack. Unrolled, it frees it.
    if (studied.indexes_own_array) {
      if (report.fate == LoopReport::kept && studied.trips && *studied.trips <= most_trips)
        schedules[3].push_back(unroll(*loop, static_cast<int>(*studied.trips)));
    } else if (*report.copies > 1 &&
               (report.registers == 0 || evidence.pressure.is_near_peak(
                                             report.registers))) { // 0: its code bears other lines
      const int half = static_cast<int>(std::bit_floor<unsigned>(*report.copies / 2));
      schedules[0].push_back(unroll(*loop, std::min(half, 4)));
      if (half > 1) schedules[1].push_back(unroll(*loop, 1));
      if (half > 2) schedules[2].push_back(unroll(*loop, 2));
    }
  }
  Proposals proposals;
  for (const Schedule &schedule : schedules) proposals.add(schedule);
  return proposals;
}

} // namespace

Schedule unroll_innermost(const Evidence &evidence, int factor) {
  Schedule schedule;
  double instructions = 0;
  for (const OwnLoop &loop : likeliest_loops(evidence))
    if (loop.innermost && is_rolled(evidence, loop) && is_worth_trying(evidence, loop, factor)) {
      schedule.push_back(unroll(loop, factor));
      instructions += instructions_at(study_of(evidence, loop), factor);
    }
  return factor == 1 || instructions <= most_instructions ? schedule : Schedule{};
}

const Move moves::unroll{.name = "unroll",
                         .needs = "loop of its own that can take a pragma",
                         .languages = with_amp,
                         .propose = propose_unroll_factors,
                         .relieve = propose_other_unrolling,
                         .apply = apply};

} // namespace spillway
