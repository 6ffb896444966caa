#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
A `switch`, a chain of `if`s or a chain of `?:` picks `.x`, `.y`, `.z` or `.w` by a run-time number,
and its arms are otherwise the same. Lanes that disagree run the arms one after another.

For a vector in memory, index its scalars: `((float *)&cells[i])[k]` is one access, as is
`cells[i][k]` in C++ AMP. For a vector in
registers, keep an array in memory instead, or arrange for the number to be a constant.

It is not reported when the arms do different work, or when the machine code makes no choice.
)";

/// Clang gives no line to the tests that it makes of a `switch`.
std::vector<int> with_lineless_neighbours(const KernelFacts &facts,
                                          const std::vector<int> &instructions) {
  std::vector<int> all;
  for (int i : instructions) {
    int first = i;
    while (first > 0 && facts.chain_of(first - 1).empty()) --first;
    for (; first <= i; ++first) all.push_back(first);
  }
  return all;
}

Findings find(const Case &kernel) {
  Findings found;
  for (const Routine *routine : kernel.facts.routines)
    for (const LaneSwitch &choice : routine->lane_switches) {
      const std::vector<int> code =
          with_lineless_neighbours(kernel.facts, kernel.facts.instructions_in(choice.extent));
      const int tests = kernel.count(code, [](const Operation &op) {
        return op.kind == Operation::compare && op.number == Operation::integer;
      });
      const int branches =
          kernel.count(code, [](const Operation &op) { return op.kind == Operation::branch; });
      if (tests + branches == 0) continue;
      found.push_back(
          {choice.in_memory ? Finding::warning : Finding::note, choice.extent.begin,
           fmt::format("this picks a component of `{}` by `{}`, with one arm for each",
                       choice.vector, choice.selector),
           fmt::format("{} with {}, where an index takes one access",
                       count_of(code.size(), "instruction"), count_of(branches, "branch")),
           choice.in_memory && kernel.amp()
               ? fmt::format("index it: `{}[{}]`", choice.vector, choice.selector)
           : choice.in_memory
               ? fmt::format("index its scalars: `(({} *)&{})[{}]`", choice.scalar_type,
                             choice.vector, choice.selector)
               : fmt::format("load or store the one scalar that `{}` picks, not the whole vector",
                             choice.selector),
           kernel.share_of(code) * 3 / 4});
    }
  return found;
}

} // namespace

extern const Check lane_switch{"lane-switch", "A switch stands in for an index into a vector", page,
                               find};

} // namespace spillway
