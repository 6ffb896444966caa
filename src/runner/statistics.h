#pragma once

#include <vector>

namespace spillway {

/// A candidate against its baseline, from runs that alternated between the two.
struct Timing {
  double baseline_us = 0;
  double candidate_us = 0;
  /// The speed-up's 95% confidence interval.
  double lowest_speedup = 0;
  double highest_speedup = 0;

  double speedup() const { return candidate_us > 0 ? baseline_us / candidate_us : 1; }
};

double median(std::vector<double> values);

/// Works on the ratio within each pair, which cancels drift of clocks and load. The interval is the
/// sign test's, so it assumes nothing about the noise; under six pairs it is unbounded.
Timing summarize(const std::vector<double> &baseline_us, const std::vector<double> &candidate_us);

} // namespace spillway
