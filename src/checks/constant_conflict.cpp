#include "checks/check.h"
#include "checks/machine_accesses.h"

#include <set>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
NVIDIA's constant memory, which also holds a kernel's parameters, serves one address at a time. A warp
whose lanes read 32 different addresses takes 32 turns. The finding is a warning where the lanes are
known to read at least four, and a note where each thread's own data choose the address.

Keep such a table in global memory (`__device__ const`), or copy it to shared memory. Constant memory
suits an index that is the same for the whole warp. AMD reads such a table as any other memory.
)";

constexpr const char *help = "keep the table in global memory (`__device__ const`, or a pointer), "
                             "or copy it to shared memory";

/// That is the remedy, and is done once.
bool fills_shared_memory(const Case &kernel, const MachineAccess &access) {
  return std::ranges::any_of(
      kernel.study.namer.accesses_of(access.code[0]),
      [](const PlacedTerm &one) { return one.term->target.home == Root::shared; });
}

void add_lookups(const Case &kernel, Findings &found) {
  const KernelFacts &facts = kernel.facts;
  constexpr int likely_turns = 4;
  for (const Site &site : kernel.ir.constant_lookups) {
    std::vector<int> code = facts.instructions_from(site);
    std::erase_if(code, [&](int i) {
      return facts.code.operations[i].space != Space::constant || !facts.code.operations[i].indexed;
    });
    if (code.empty() || facts.chain_of(site).empty()) continue;
    const std::string table = kernel.study.namer.object_of(code[0]);
    if (kernel.study.namer.accesses_of(code[0]).empty()) continue; // a table of the math library's
    found.push_back(
        {Finding::note, facts.chain_of(site)[0],
         fmt::format("{} constant memory at an address that each thread's own data choose",
                     table.empty() ? "this reads"
                                   : fmt::format("a load from {} reads", quoted_list({table}))),
         fmt::format("one turn for each different address in a warp, so up to 32{}",
                     kernel.in_loop(code) ? ", in a loop" : ""),
         help, kernel.share_if_slower(code, likely_turns)});
  }
}

Findings find(const Case &kernel) {
  constexpr size_t many_turns = 4;
  if (kernel.facts.code.vendor != Vendor::nvidia) return {};
  Findings found;
  for (const MachineAccess &access : machine_accesses(kernel, Space::constant)) {
    const std::set<int64_t> addresses = access.addresses();
    if (addresses.size() < many_turns || fills_shared_memory(kernel, access)) continue;
    found.push_back(
        {Finding::warning, access.place,
         fmt::format("in {} the lanes of a warp read up to {} addresses of constant memory{}",
                     access.description, addresses.size(), shape_caveat(kernel)),
         fmt::format("{} turns where one would do{}", addresses.size(),
                     access.in_loop ? ", in a loop" : ""),
         help, kernel.share_if_slower(access.code, addresses.size())});
  }
  add_lookups(kernel, found);
  return found;
}

} // namespace

extern const Check constant_conflict{
    .name = "constant-conflict",
    .summary = "The lanes of a warp read different addresses of constant memory",
    .page = page,
    .run = find,
    .negligible = Finding::warning};

} // namespace spillway
