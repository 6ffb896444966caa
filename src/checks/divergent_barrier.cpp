#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Every thread of a block must reach the same barrier the same number of times. Here a condition that
depends on the thread lets some go past it: a branch, an early return or the trips of a loop, in the
kernel or in a function on the way. CUDA, HIP, OpenCL and shaders all leave that undefined.

| | A thread that has returned | A thread that goes on without the barrier |
|---|---|---|
| NVIDIA | is no longer waited for | is waited for; the block hangs, or two different barriers pair up |
| AMD | is no longer waited for | passes with its wave if any lane of that arrives; a wave with none pairs up with a later barrier |

So an early return usually works, and is a warning; what the missing threads would have written is
still missing. Keep the barrier outside the condition, and guard the work before and after it. Three
or more barriers behind one condition get one finding, on the first.

Not reported: a condition that is the same for the whole block, also where that follows from the
block's size, or from an argument that every launch sets to it; a failed assertion; a barrier that names a count of threads; and an early return in
C++ AMP, where Spillway's compiler defines it.
)";

std::string what_the_chip_does(const Case &kernel, DivergentBarrier::How how) {
  const bool amd = kernel.amd();
  if (kernel.facts.code.vendor == Vendor::amd_vliw)
    return "undefined; the block can hang, or read memory too early";
  if (how == DivergentBarrier::early_return)
    return fmt::format("undefined; {} no longer waits for {} that have ended, and what they would "
                       "have written is missing",
                       amd ? "AMD" : "NVIDIA", amd ? "waves" : "threads");
  return amd ? "undefined; AMD counts waves, so one that skips it pairs up with a later "
               "barrier, and memory is read too early"
             : "undefined; NVIDIA waits for every thread that has not ended, so the block "
               "can hang or pair up two different barriers";
}

Findings find(const Case &kernel) {
  std::map<std::pair<Location, DivergentBarrier::How>, Findings> by_condition;
  for (const DivergentBarrier &barrier : kernel.ir.barriers) {
    // SPIR-V may come without lines. Elsewhere a barrier without one is a library's.
    Chain chain = kernel.facts.chain_of(barrier.site);
    if (kernel.shader()) chain.emplace_back();
    const Chain condition = kernel.facts.chain_of(barrier.condition);
    if (chain.empty() || (kernel.amp() && barrier.how == DivergentBarrier::early_return)) continue;
    const std::string line =
        condition.empty() ? ""
        : condition[0].file == chain[0].file
            ? fmt::format(" on line {}", condition[0].line)
            : fmt::format(" at {}:{}", display_path(condition[0].file), condition[0].line);
    constexpr std::array ways{
        "the condition{} depends on the thread, so some can skip this barrier",
        "the condition{} depends on the thread, so some can end before this barrier",
        "the threads can leave the loop{} after different trips, so some reach this barrier "
        "less often"};
    by_condition[{condition.empty() ? chain[0] : condition[0], barrier.how}].push_back(
        {barrier.how == DivergentBarrier::early_return ? Finding::warning : Finding::error,
         chain[0], fmt::format(fmt::runtime(ways.at(barrier.how)), line),
         what_the_chip_does(kernel, barrier.how),
         barrier.how == DivergentBarrier::loop
             ? "give all threads the same number of trips, and guard the work inside"
             : "let every thread reach the barrier, and guard the work around it",
         1});
  }
  Findings found;
  for (const auto &[condition, barriers] : by_condition) append(found, told_once(barriers));
  return found;
}

} // namespace

extern const Check divergent_barrier{
    "divergent-barrier", "Some threads of a block can miss a barrier", page, find, false, false};

} // namespace spillway
