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
                      count_findings(*one, Finding::warning),
                      -1000 * one->occupancy.waves / one->occupancy.max_waves,
                      one->kernel.resources.registers);
  });
  return order;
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
