#include "checks/check.h"
#include "machine/symbol.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
With `-rdc=true`, a kernel may call a function that another file defines. The linker then gives the
kernel the registers of its hungriest callee, and adds up the stacks. Until then the registers, the
stack and the instructions are lower bounds, and the occupancy is an upper bound.

Run `explain` on the linked program for the true figures. To let the compiler inline the function,
define it in a header, or link with `-dlto`.
)";

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  std::map<Location, Strings> lines;
  for (const Callee &callee : facts.kernel.callees) {
    if (!callee.unlinked) continue;
    Location place = facts.kernel_line();
    for (int i = facts.code.size(); i-- > 0;)
      if (facts.callee_of(i) == callee.symbol && facts.line_of(i).line > 0)
        place = facts.line_of(i);
    lines[place].push_back(name_of(callee.symbol));
  }
  Findings found;
  for (const auto &[place, names] : lines)
    found.push_back(
        {Finding::warning, place,
         fmt::format("{} linked later, so the kernel's figures are not known yet",
                     quoted_subject(names)),
         fmt::format(
             "the linker may raise its {} registers and its stack, and so lower its occupancy",
             facts.kernel.resources.registers),
         "explain the linked program, or define the function in this file or a header", 1});
  return found;
}

} // namespace

extern const Check unlinked_call{"unlinked-call", "A kernel calls a function that is linked later",
                                 page, find, false};

} // namespace spillway
