#include "checks/machine_accesses.h"

namespace spillway {

std::vector<MachineAccess> machine_accesses(const Case &kernel, Space space) {
  const KernelFacts &facts = kernel.facts;
  std::vector<MachineAccess> found;
  for (const WaveAccess &wave : kernel.ir.accesses) {
    const Chain chain = wave.space == space ? kernel.facts.chain_of(wave.site) : Chain{};
    if (chain.empty()) continue;
    std::vector<int> code = facts.instructions_from(wave.site);
    std::erase_if(code, [&](int i) {
      const Operation &op = facts.code.operations[i];
      return op.space != space || op.kind != (wave.writes ? Operation::store : Operation::load);
    });
    if (code.empty()) continue;
    MachineAccess access{.wave = &wave, .place = chain[0], .in_loop = kernel.in_loop(code)};
    for (int i : code) access.bytes = std::max(access.bytes, facts.code.operations[i].bytes);
    const std::vector<PlacedTerm> terms = kernel.study.namer.accesses_of(code[0]);
    const bool one = !terms.empty() && std::ranges::all_of(terms, [&](const PlacedTerm &other) {
      return other.term->text == terms[0].term->text;
    });
    const std::string what = one ? terms[0].term->text : kernel.study.namer.object_of(code[0]);
    if (!terms.empty()) access.index = terms[0].term->index;
    if (one) access.place.line = terms[0].term->at.line;
    access.description = what.empty() ? fmt::format("this {}", wave.writes ? "store" : "load")
                                      : fmt::format("{} {} `{}`", one ? "the" : "a",
                                                    wave.writes ? "store to"
                                                    : one       ? "load of"
                                                                : "load from",
                                                    what);
    found.push_back(std::move(access));
  }
  return found;
}

std::string shape_caveat(const Case &kernel) {
  return kernel.explanation.launch.origin < AssumedLaunch::launch_bounds
             ? ""
             : fmt::format(", if a {} spans consecutive x", kernel.wave());
}

Findings worst_first(std::vector<std::pair<int, Finding>> ranked) {
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<int, Finding>::first);
  Findings found;
  for (auto &[rank, finding] : ranked) found.push_back(std::move(finding));
  return found;
}

} // namespace spillway
