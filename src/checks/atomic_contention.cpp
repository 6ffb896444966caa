#include "checks/check.h"
#include "checks/machine_accesses.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Atomics on one address run one after another. The finding is for an atomic at which at least eight
lanes of a wave use the same address, and which the compiler has not combined into one for the wave.

Sum in a register, reduce over the wave or the block with shuffles, and let one thread do the atomic.
`spillway tune` tries that. Floats are then added in another order.

Not reported: an address or a condition that depends on data, and an exchange or a lock.
)";

/// Compilers combine integer atomics on one address by themselves.
bool is_combined(const KernelFacts &facts, const std::vector<int> &code) {
  return std::ranges::any_of(code, [&](int i) {
    return facts.code.operations[i].kind == Operation::exchange ||
           !match("POPC|v_mbcnt|s_bcnt", facts.code.instructions[i].text).empty();
  });
}

Findings find(const Case &kernel) {
  constexpr int many_lanes = 8;
  const KernelFacts &facts = kernel.facts;
  Findings found;
  for (const CrowdedAtomic &atomic : kernel.ir.atomics) {
    const Chain chain = facts.chain_of(atomic.site);
    std::vector<int> code = facts.instructions_from(atomic.site);
    if (atomic.lanes < many_lanes || chain.empty() || is_combined(facts, code)) continue;
    std::erase_if(code, [&](int i) { return facts.code.operations[i].kind != Operation::atomic; });
    if (code.empty()) continue;
    const bool repeats = std::ranges::any_of(
        code, [&](int i) { return facts.loop_depth(i) > (is_swap(facts.code, i) ? 1 : 0); });
    found.push_back(
        {Finding::warning, chain[0],
         fmt::format("up to {} lanes of a {} update one address with this atomic{}", atomic.lanes,
                     kernel.wave(), shape_caveat(kernel)),
         fmt::format("they take turns: {} updates{} where one would do{}", atomic.lanes,
                     is_swap(facts.code, code[0]) ? " and their retries" : "",
                     repeats ? ", in a loop" : ""),
         fmt::format("{} the values of those lanes with shuffles, and let one lane do the atomic",
                     repeats ? "accumulate in a register; after the loop, reduce" : "reduce"),
         kernel.share_if_slower(code, atomic.lanes)});
  }
  return found;
}

} // namespace

extern const Check atomic_contention{
    "atomic-contention", "Many lanes of a wave update one address atomically", page, find};

} // namespace spillway
