#include "checks/check.h"
#include "machine/symbol.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
A function of yours stays a call. Its code counts in the kernel's instructions, and its registers and
stack in the kernel's. Across a call the compiler propagates no constants, and an array whose address
is passed must live on the stack. A call also keeps code and builds small, so this is a note.

Remove `noinline`, or declare the function `__forceinline__` (`always_inline` in OpenCL C).

Not reported: a function that never returns, such as one that reports an error and traps.
)";

bool asks_to_stay(const KernelFacts &facts, const Routine &routine) {
  for (Location at = routine.extent.begin; at.line <= routine.at.line; ++at.line)
    if (!match("no_?inline", lower_case(facts.files.text_at(at))).empty()) return true;
  return false;
}

bool returns(const Code &code, int function) {
  for (int i = 0; i < code.size(); ++i)
    if (code.function_of(i) == function && code.operations[i].kind == Operation::back) return true;
  return false;
}

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  std::map<std::string, std::vector<int>> calls;
  for (const auto &[call, function] : facts.code.callees)
    calls[facts.callee_of(call)].push_back(call);
  Findings found;
  for (const Callee &callee : facts.kernel.callees) {
    const auto routine =
        std::ranges::find(facts.routines, identifier_of(callee.symbol), &Routine::name);
    if (callee.recursive || routine == facts.routines.end() || !calls.contains(callee.symbol))
      continue;
    const std::vector<int> &code = calls.at(callee.symbol);
    if (!returns(facts.code, facts.code.callees.at(code[0]))) continue;
    found.push_back(
        {Finding::note, (*routine)->at, fmt::format("`{}` is not inlined", (*routine)->name),
         fmt::format("{}{}; it has {} of the kernel's {} instructions",
                     count_of(code.size(), "call"), kernel.in_loop(code) ? ", in a loop" : "",
                     callee.instructions, facts.kernel.instructions),
         asks_to_stay(facts, **routine)
             ? "remove `noinline`, unless it is there to keep the code small"
         : kernel.compiled.unit && kernel.compiled.unit->language == Language::opencl
             ? "declare it `__attribute__((always_inline))`"
             : "declare it `__forceinline__`",
         kernel.share_if_slower(code, 4)});
  }
  return found;
}

} // namespace

extern const Check not_inlined{"not-inlined", "A function stays a call", page, find};

} // namespace spillway
