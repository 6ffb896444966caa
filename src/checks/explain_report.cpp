#include "checks/explain_report.h"

namespace spillway {
namespace {

int count_findings(const Explanation &one, Finding::Severity severity) {
  return std::ranges::count(one.findings, severity, &Finding::severity);
}

} // namespace

std::vector<const Explanation *> ranked(const std::vector<Explanation> &kernels) {
  std::vector<const Explanation *> order;
  order.reserve(kernels.size());
  for (const Explanation &one : kernels) order.push_back(&one);
  std::ranges::stable_sort(order, std::greater(), [](const Explanation *one) {
    return std::tuple(count_findings(*one, Finding::error), one->kernel.resources.spill_bytes,
                      one->findings.empty() ? 0 : one->findings.front().weight,
                      -1000 * one->occupancy.waves / one->occupancy.max_waves,
                      one->kernel.resources.registers);
  });
  return order;
}

std::vector<FoldedFinding> folded_findings(const std::vector<Explanation> &kernels) {
  std::vector<FoldedFinding> all;
  for (const Explanation &one : kernels)
    for (const Finding &finding : one.findings) all.push_back({&finding, {&one}});
  std::ranges::stable_sort(all, std::greater(), [](const FoldedFinding &one) {
    return rank_of(one.finding->severity, one.finding->weight);
  });
  std::vector<FoldedFinding> folded;
  std::map<std::tuple<Location, std::string, std::string>, size_t> seen;
  for (const FoldedFinding &one : all) {
    const auto [entry, is_new] = seen.try_emplace(
        {one.finding->place, one.finding->check, one.kernels[0]->target.name}, folded.size());
    if (is_new || one.finding->place.line == 0)
      folded.push_back(one);
    else
      append(folded[entry->second].kernels, one.kernels);
  }
  return folded;
}

int threads_in_flight(const Explanation &one) {
  const int lanes = one.kernel.wave_size;
  return one.occupancy.waves * (lanes > 0 ? lanes : one.target.architecture.wave_size);
}

void relaunch(Explanation &one, const AssumedLaunch &launch) {
  one.launch = launch;
  one.occupancy = one.occupancy_with(one.kernel.resources);
}

} // namespace spillway
