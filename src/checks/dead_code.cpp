#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
When a result reaches no store, the compiler removes all that computes it. This is common after a
line is commented out to see what it costs: the time then falls by much more than that line took. A
store to shared memory that nothing reads is removed too, with the work behind it. A
loop that only repeats the same result is replaced too, by its last trip or by a formula.

Store the result, under a condition that is never true at run time if need be. In a loop that repeats
for timing, let each trip depend on the one before.

Not reported: code under a condition that is a named constant or a template parameter, a loop that
was unrolled or folded into a constant, arithmetic on constants, and a few stray operations.
)";

/// Where the source has no early exit and a bound from outside, only a machine loop can repeat it.
bool was_collapsed(const Case &kernel, const StudiedLoop &loop) {
  if (loop.routine == nullptr || loop.routine != kernel.facts.routines[0] || loop.main != nullptr ||
      loop.report.fate != LoopReport::removed || !loop.source->counts_to_parameter ||
      loop.source->leaves_early || loop.instructions.empty())
    return false;
  int loops_around = 0;
  for (const StudiedLoop &other : kernel.study.loops)
    if (other.routine == loop.routine && other.main != nullptr &&
        other.source->extent.holds(loop.source->extent.begin))
      ++loops_around;
  int loops_inside = 0;
  for (const StudiedLoop &other : kernel.study.loops)
    if (other.main != nullptr && std::ranges::includes(loop.instructions, other.instructions))
      ++loops_inside;
  return std::ranges::all_of(loop.instructions, [&](int i) {
    return kernel.facts.loop_depth(i) <= loops_around + loops_inside;
  });
}

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  Findings found;
  for (const Routine *routine : facts.routines) {
    if (routine != facts.routines[0] && facts.instructions_in(routine->extent).empty()) continue;
    for (const UnusedWork &work : routine->unused_work) {
      // nvcc gives the counting of a loop around it the line of any statement inside.
      const auto works = [&](const Operation &op) {
        const bool counts = op.kind == Operation::branch ||
                            (op.kind == Operation::arithmetic && op.number == Operation::integer);
        return counts ? work.is_loop
                      : op.kind == Operation::arithmetic || op.space == Space::global ||
                            (op.kind == Operation::store && op.space == Space::shared);
      };
      const std::vector<int> code = facts.instructions_in(work.extent);
      const auto stores = [](const Operation &op) {
        return op.kind == Operation::store && op.space != Space::stack;
      };
      const bool is_whole = kernel.count(code, works) == 0;
      if (!is_whole && (!work.ends_in_shared || kernel.count(code, stores) > 0)) continue;
      found.push_back(
          {Finding::warning, work.extent.begin,
           fmt::format("the compiler removed {}this {}: {} {}", is_whole ? "" : "the end of ",
                       work.is_loop ? "loop" : "work",
                       work.ends_in_shared
                           ? "its results go only to shared memory, and nothing reads"
                           : "nothing that is stored depends on",
                       work.variables.empty() ? "it" : quoted_list(work.variables)),
           is_whole ? "none of it is in the machine code, so a timing leaves it out"
                    : "its result is never computed or stored, so a timing leaves that out",
           work.ends_in_shared ? "store what it computes to global memory, or delete the code"
                               : "store the result, or delete the code",
           1});
    }
  }
  for (const StudiedLoop &loop : kernel.study.loops)
    if (was_collapsed(kernel, loop))
      found.push_back({Finding::warning, loop.report.place,
                       fmt::format("this loop does not repeat in the machine code: the compiler "
                                   "gets its result without running `{}` out",
                                   loop.source->condition),
                       "the time does not grow with its trips",
                       "if it is there to be timed, let each trip depend on the one before", 1});
  return found;
}

} // namespace

extern const Check dead_code{"dead-code", "The compiler removed work, so that timing it misleads",
                             page, find};

} // namespace spillway
