// allocation-in-loop: a line allocates again what it allocated before, and has since released.
#include "timeline/checks/run_check.h"

namespace spillway {
namespace {

constexpr size_t least_repeats = 3;

struct Repeats {
  Calls allocations;
  Calls with_releases;
  Calls spare; ///< releases whose memory no allocation has yet followed
  std::set<uint32_t> releasing_sites;
};

} // namespace

void find_allocations_in_loops(RunStudy &study) {
  const TracedRun &run = study.run;
  std::map<uint32_t, Repeats> by_site;
  std::unordered_map<uint64_t, uint32_t> owners;
  for (uint32_t i = 0; const Call &call : run.calls) {
    const uint32_t here = i++;
    if (call.kind == Call::release)
      if (const auto owner = owners.extract(run.transfer_of(call).device))
        by_site[owner.mapped()].spare.push_back(here);
    if (call.kind != Call::allocation) continue;
    owners[run.transfer_of(call).device] = call.site;
    Repeats &own = by_site[call.site];
    if (own.spare.empty()) continue;
    own.allocations.push_back(here);
    append(own.with_releases, {own.spare.back(), here});
    own.releasing_sites.insert(run.calls[own.spare.back()].site);
    own.spare.pop_back();
  }
  for (const auto &[site, own] : by_site)
    if (own.allocations.size() >= least_repeats)
      study.add(
          {"allocation-in-loop",
           "allocate-once",
           site,
           {own.releasing_sites.begin(), own.releasing_sites.end()},
           std::ssize(own.allocations),
           fmt::format("{} times it allocates {} again that it had released",
                       own.allocations.size(), study.size_text(own.allocations)),
           fmt::format("allocate the largest size once, outside the loop, and use it again{}",
                       study.for_api("; or take it from a pool, as `cudaMallocAsync` does", "")),
           study.costs.attempt(own.with_releases,
                               [](uint32_t, CallCost &cost) { cost.remove(); })});
}

} // namespace spillway
