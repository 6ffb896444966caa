#include "checks/check.h"
#include "machine/calls.h"
#include "machine/symbol.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
With recursion or `alloca`, and on AMD with a call through a pointer, the compiler cannot say how much
stack a thread needs. The report's figure is then a lower bound. The runtime gives each thread a fixed
stack, 1 KiB by default in CUDA, and a thread that outgrows it faults or overwrites memory.

Turn the recursion into a loop, with an array of fixed size for its stack. Otherwise set the limit for
the deepest case, with `cudaDeviceSetLimit(cudaLimitStackSize, BYTES)` or `hipLimitStackSize`.
)";

/// A stack that overflows is worse than most slowness.
constexpr double weight = 0.5;

std::string help_for(const Case &kernel, std::string_view edit) {
  const Language language = kernel.compiled.unit ? kernel.compiled.unit->language : Language::cuda;
  return language == Language::opencl || language == Language::amp
             ? std::string(edit)
             : fmt::format("{}, or set `{}LimitStackSize` for the deepest case", edit,
                           kernel.amd() ? "hip" : "cuda");
}

/// The call by which a function comes back to itself, where that has a line.
Location recursive_call(const KernelFacts &facts, const Callee &callee) {
  Location place = facts.kernel_line();
  for (const auto &[call, function] : facts.code.callees) {
    if (facts.callee_of(call) != callee.symbol || facts.line_of(call).line == 0) continue;
    place = facts.line_of(call);
    if (facts.code.function_of(call) != 0) break;
  }
  return place;
}

/// nvdisasm gives such a call the kernel as its base.
bool is_indirect_call(const KernelFacts &facts, int i) {
  return facts.code.operations[i].kind == Operation::call &&
         (!facts.code.callees.contains(i) || facts.code.callees.at(i) == 0);
}

Finding of_run_time_size(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  const auto finding = [&](const Location &place, const char *cause, const char *edit) {
    return Finding{Finding::warning,
                   place,
                   fmt::format("{}, so the stack has no bound", cause),
                   "a thread that outgrows its stack faults",
                   help_for(kernel, edit),
                   weight};
  };
  for (const Routine *routine : facts.routines)
    for (const Statement &statement : routine->statements)
      for (const Term &term : statement.terms)
        if (term.callee.ends_with("alloca") && !term.routine)
          return finding(term.at, "`alloca` takes a run-time size", "use an array of fixed size");
  for (int i = 0; kernel.amd() && i < facts.code.size(); ++i)
    if (is_indirect_call(facts, i))
      return finding(facts.line_of(i).line > 0 ? facts.line_of(i) : facts.kernel_line(),
                     "the function that this calls is not known when compiling",
                     "call functions by name, in a `switch` or through a template");
  return finding(facts.kernel_line(), "it takes stack by a run-time amount",
                 "use arrays of fixed size");
}

/// An override that makes the virtual call by which the kernel reaches it, as a list of shapes
/// does.
Findings through_virtual_calls(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  const auto is_called = [&](const std::string &name) {
    for (int i = 0; i < facts.code.size(); ++i)
      if (facts.code.function_of(i) == 0 && is_indirect_call(facts, i) &&
          !facts.chain_of(i).empty() &&
          !facts
               .terms_at(facts.chain_of(i)[0],
                         [&](const Term &term) { return term.callee == name; })
               .empty())
        return true;
    return false;
  };
  Findings found;
  for (int i = 0; i < facts.code.size(); ++i) {
    if (facts.code.function_of(i) == 0 || !is_indirect_call(facts, i) || facts.line_of(i).line == 0)
      continue;
    const std::string symbol =
        original_symbol(facts.code.functions[facts.code.function_of(i)].symbol);
    const std::string name = identifier_of(symbol);
    if (is_called(name) && mentions(facts.files.text_at(facts.line_of(i)), name))
      found.push_back(
          {Finding::warning, facts.line_of(i),
           fmt::format(
               "`{}` can reach itself through this virtual call, and the stack then has no bound",
               name_of(symbol)),
           "the stack in the report covers one level; a thread that outgrows its stack faults",
           help_for(kernel, "turn the recursion into a loop"), weight});
  }
  return found;
}

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  if (!facts.kernel.unbounded_stack) return through_virtual_calls(kernel);
  Findings found;
  for (const Callee &callee : facts.kernel.callees)
    if (callee.recursive)
      found.push_back(
          {Finding::warning, recursive_call(facts, callee),
           fmt::format("`{}` is recursive, so the stack has no bound", name_of(callee.symbol)),
           fmt::format("{}; a thread that outgrows its stack faults",
                       callee.frame_bytes > 0
                           ? fmt::format("{} B of stack for each level", callee.frame_bytes)
                           : "a frame on the stack for each level"),
           help_for(kernel, "turn the recursion into a loop"), weight});
  return found.empty() ? Findings{of_run_time_size(kernel)} : found;
}

} // namespace

extern const Check unbounded_stack{"unbounded-stack",
                                   "The stack that a thread needs is not known when compiling",
                                   page, find, false};

} // namespace spillway
