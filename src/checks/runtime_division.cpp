#include "checks/check.h"

#include <set>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
GPUs have no integer divider. `/` and `%` by a run-time value become a reciprocal and some twenty
instructions of correction; for 64 bits, several times that. The finding is for a divisor that is the
same in all threads, or in all trips of a loop, since only then can the cost be avoided.

Make the divisor a constant or a template parameter; `spillway tune` tries that. In a loop, step the
quotient and the remainder along with the counter. For a power of two, shift and mask.
)";

/// The reciprocal is in line, or in a routine that the kernel calls.
bool has_reciprocal(const KernelFacts &facts) {
  return std::ranges::any_of(facts.code.operations, &Operation::reciprocal);
}

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  if (kernel.ir.divisions.empty() || !has_reciprocal(facts)) return {};
  std::map<Location, std::pair<Strings, std::set<int>>> lines;
  for (const Site &division : kernel.ir.divisions) {
    const Chain chain = kernel.facts.chain_of(division);
    const std::vector<int> code = facts.instructions_from(division);
    if (chain.empty() || code.size() < 2) continue;
    for (const PlacedTerm &one :
         facts.terms_at(chain[0], [](const Term &term) { return !term.divisor.empty(); })) {
      auto &[divisors, instructions] = lines[{one.routine->file, one.term->at.line}];
      if (!contains(divisors, one.term->divisor)) divisors.push_back(one.term->divisor);
      instructions.insert(code.begin(), code.end());
    }
  }
  Findings found;
  for (const auto &[place, line] : lines) {
    const std::vector<int> code(line.second.begin(), line.second.end());
    const bool hot = kernel.in_loop(code);
    const bool calls =
        kernel.count(code, [](const Operation &op) { return op.kind == Operation::call; }) > 0;
    found.push_back(
        {hot ? Finding::warning : Finding::note, place,
         fmt::format("an integer is divided by {}, known only at run time",
                     quoted_list(line.first)),
         fmt::format("{}{}{}", count_of(code.size(), "instruction"), calls ? " and a call" : "",
                     hot ? ", in a loop" : ""),
         hot ? "make the divisor a constant, or step the quotient and the remainder with the loop"
             : "make the divisor a constant or a template parameter"});
  }
  return found;
}

} // namespace

extern const Check runtime_division{
    "runtime-division", "An integer is divided by a value that the compiler does not know", page,
    find};

} // namespace spillway
