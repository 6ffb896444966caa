#include "checks/check.h"

#include <set>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
GPUs have no integer divider. `/` and `%` by a run-time value become a reciprocal and some twenty
instructions of correction; for 64 bits, several times that. The finding is for a divisor that is the
same in all threads, or in all trips of a loop, since only then can the cost be avoided. Where three or
more lines of a function divide, as in taking an index apart, one finding on the first covers them all.

Make the divisor a constant or a template parameter, or multiply by a reciprocal that the host has
worked out; `spillway tune` tries both. In a loop, step the quotient and the remainder along with the
counter. For a power of two, shift and mask. If the values fit, divide in 32 bits.

Not reported: divisions that together are under 3% of the kernel's estimated work; a line
with under a hundredth of their cost; and a fallback: the
general case beside a test for a cheap divisor, or beside instantiations in which it is a constant.
)";

/// The reciprocal is in line, or in a routine that the kernel calls.
bool has_reciprocal(const KernelFacts &facts) {
  return std::ranges::any_of(facts.code.operations, &Operation::reciprocal);
}

bool divides(const Term &term) { return !term.divisor.empty(); }

/// nvcc gives no line to a 64-bit division that opens a block. It is then the first one after the
/// last line that is known.
std::vector<PlacedTerm> next_wide_division(const KernelFacts &facts, const Location &after) {
  std::vector<PlacedTerm> found;
  const auto rank = [&](const PlacedTerm &one) {
    return std::pair(!one.routine->extent.holds(after), one.term->at.line);
  };
  for (const Routine *routine : facts.routines)
    for (const Statement &statement : routine->statements)
      for (const Term &term : statement.terms)
        if (divides(term) && term.bits == 64 &&
            (!routine->extent.holds(after) || term.at.line >= after.line))
          found.push_back({routine, &statement, &term});
  if (found.empty()) return {};
  const auto first = rank(std::ranges::min(found, {}, rank));
  const bool is_sure = !first.first || std::ranges::all_of(found, [&](const PlacedTerm &one) {
    return one.routine->at == found[0].routine->at;
  });
  std::erase_if(found, [&](const PlacedTerm &one) { return !is_sure || rank(one) != first; });
  return found;
}

bool is_fallback(const KernelFacts &facts, const PlacedTerm &one) {
  return one.term->is_fallback || has_special_twin(facts, *one.routine, [&](const Routine &twin) {
           return std::ranges::any_of(twin.statements, [&](const Statement &statement) {
             return std::ranges::any_of(statement.terms, [&](const Term &term) {
               return term.at == one.term->at && term.text == one.term->text &&
                      term.kind == Term::arithmetic && !term.floating && !divides(term);
             });
           });
         });
}

/// The divisions of one line, or of several that are reported together.
struct Divisions {
  const Routine *routine = nullptr;
  Location place;
  int lines = 1;
  int last_line = 0;
  Strings divisors;
  std::set<int> instructions;
  bool is_wide = false;

  std::vector<int> code() const { return {instructions.begin(), instructions.end()}; }
  void add_divisor(const std::string &divisor) {
    if (!contains(divisors, divisor)) divisors.push_back(divisor);
  }
};

std::map<Location, Divisions> divisions_by_line(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  std::map<Location, Divisions> lines;
  for (const Division &division : kernel.ir.divisions) {
    const Chain chain = facts.chain_of(division.site);
    const std::vector<int> code = facts.instructions_from(division.site);
    if (chain.empty() || code.size() < 2) continue;
    std::vector<PlacedTerm> terms = facts.terms_at(chain[0], divides);
    if (terms.empty() && !division.has_own_line) terms = next_wide_division(facts, chain[0]);
    for (const PlacedTerm &one : terms) {
      if (is_fallback(facts, one)) continue;
      const Location place{one.routine->file, one.term->at.line};
      Divisions &line = lines.try_emplace(place, Divisions{one.routine, place}).first->second;
      line.add_divisor(one.term->divisor);
      line.instructions.insert(code.begin(), code.end());
      line.is_wide |= one.term->bits == 64;
    }
  }
  return lines;
}

/// A function that takes an index apart divides on line after line, and one edit mends them all.
std::vector<Divisions> folded(const Case &kernel, const std::map<Location, Divisions> &lines) {
  std::map<std::pair<Location, bool>, std::vector<Divisions>> groups;
  for (const auto &[place, line] : lines)
    groups[{line.routine->at, kernel.in_loop(line.code())}].push_back(line);
  std::vector<Divisions> all;
  for (const auto &[key, group] : groups) {
    if (group.size() < many_lines) {
      append(all, group);
      continue;
    }
    Divisions &whole = all.emplace_back(group.front());
    whole.lines = static_cast<int>(group.size());
    whole.last_line = group.back().place.line;
    for (const Divisions &line : group) {
      for (const std::string &divisor : line.divisors) whole.add_divisor(divisor);
      whole.instructions.insert(line.instructions.begin(), line.instructions.end());
      whole.is_wide |= line.is_wide;
    }
  }
  return all;
}

std::string message_for(const Divisions &one) {
  if (one.lines == 1)
    return fmt::format("{} integer is divided by {}, known only at run time",
                       one.is_wide ? "a 64-bit" : "an", quoted_list(one.divisors));
  return fmt::format(
      "{} lines from here to line {} divide integers{} by {}, known only at run time", one.lines,
      one.last_line, one.is_wide ? ", some of 64 bits," : "", quoted_list(one.divisors));
}

Findings find(const Case &kernel) {
  constexpr double worth_telling = 0.03;
  if (kernel.ir.divisions.empty() || !has_reciprocal(kernel.facts)) return {};
  Findings found;
  double in_all = 0;
  for (const Divisions &one : folded(kernel, divisions_by_line(kernel))) {
    const std::vector<int> code = one.code();
    const bool hot = kernel.in_loop(code);
    const bool calls =
        kernel.count(code, [](const Operation &op) { return op.kind == Operation::call; }) > 0;
    found.push_back(
        {hot ? Finding::warning : Finding::note, one.place, message_for(one),
         fmt::format("{}{}{}", count_of(code.size(), "instruction"), calls ? " and a call" : "",
                     hot ? ", in a loop" : ""),
         fmt::format("make {} divisor a constant{}{}", one.lines > 1 ? "each" : "the",
                     hot ? ", or step the quotient and the remainder with the loop"
                         : " or a template parameter",
                     one.is_wide ? "; failing that, divide in 32 bits if the values fit" : ""),
         kernel.share_of(code)});
    in_all += found.back().weight;
  }
  std::erase_if(found, [&](const Finding &one) { return one.weight < in_all / 100; });
  return in_all < worth_telling ? Findings{} : found;
}

} // namespace

extern const Check runtime_division{
    .name = "runtime-division",
    .summary = "An integer is divided by a value that the compiler does not know",
    .page = page,
    .run = find,
    .negligible = Finding::warning};

} // namespace spillway
