#include "runner/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace spillway {
namespace {

/// The largest k for which fewer than k heads in n fair tosses has a chance of 2.5% at most.
size_t rank_of_bound(size_t n) {
  size_t k = 0;
  double chance_of_k = std::pow(0.5, n);
  double tail = chance_of_k;
  while (tail <= 0.025) {
    chance_of_k *= static_cast<double>(n - k) / static_cast<double>(k + 1);
    tail += chance_of_k;
    ++k;
  }
  return k;
}

} // namespace

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

Timing summarize(const std::vector<double> &baseline_us, const std::vector<double> &candidate_us) {
  constexpr double finest_us = 1e-3;
  std::vector<double> ratios(baseline_us.size());
  for (size_t i = 0; i < ratios.size(); ++i)
    ratios[i] = std::max(baseline_us[i], finest_us) / std::max(candidate_us.at(i), finest_us);
  std::ranges::sort(ratios);
  const size_t k = rank_of_bound(ratios.size());
  const double baseline = median(baseline_us);
  return {.baseline_us = baseline,
          .candidate_us = ratios.empty() ? baseline : baseline / median(ratios),
          .lowest_speedup = k > 0 ? ratios[k - 1] : 0,
          .highest_speedup =
              k > 0 ? ratios[ratios.size() - k] : std::numeric_limits<double>::infinity()};
}

} // namespace spillway
