// Estimates and intervals are Hodges and Lehmann's, from the Mann-Whitney test, which assumes
// nothing about the noise.
#include "verify/speed.h"

#include "runner/statistics.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace spillway {
namespace {

/// Several times are judged, at several looks, and an empty patch must still be `same`.
constexpr double chance_of_false_finding = 0.0025;
constexpr double least_device_change = 1.03;
/// Host code shifts by a few percent whenever it is linked anew.
constexpr double least_host_change = 1.05;
constexpr double least_host_us = 1000;

/// How many of the n * n differences lie outside the interval at each end.
size_t outside_interval(size_t n, double chance) {
  // The counts of orderings by U are the coefficients of a Gaussian binomial.
  std::vector<double> ways((n * n) + 1);
  ways[0] = 1;
  for (size_t i = 1; i <= n; ++i) {
    for (size_t u = ways.size(); u-- > n + i;) ways[u] -= ways[u - n - i];
    for (size_t u = i; u < ways.size(); ++u) ways[u] += ways[u - i];
  }
  const double allowed = chance / 2 * std::reduce(ways.begin(), ways.end());
  size_t outside = 0;
  double tail = ways[0] + ways[1];
  while (tail <= allowed) tail += ways[++outside + 1];
  return outside;
}

/// One kind of time on both sides.
class Measure {
public:
  Measure(const std::vector<TimedRun> &original, const std::vector<TimedRun> &patched,
          const std::function<double(const TimedRun &)> &microseconds) {
    std::ranges::transform(original, std::back_inserter(original_), microseconds);
    std::ranges::transform(patched, std::back_inserter(patched_), microseconds);
    constexpr double finest_us = 1e-3;
    for (const double before : original_)
      for (const double after : patched_)
        ratios_.push_back(std::max(before, finest_us) / std::max(after, finest_us));
    std::ranges::sort(ratios_);
  }

  Speedup speedup() const {
    const auto [lowest, highest] = interval(0.05);
    return {median(original_), median(patched_), median(ratios_), lowest, highest};
  }

  double saved_us() const { return median(original_) - median(patched_); }
  bool gains(double least) const {
    return interval(chance_of_false_finding).first > 1 && median(ratios_) >= least;
  }
  bool loses(double least) const {
    return interval(chance_of_false_finding).second < 1 && median(ratios_) <= 1 / least;
  }
  bool seems_changed(double least) const {
    constexpr double chance = 0.2;
    const auto [lowest, highest] = interval(chance);
    return (lowest > 1 && median(ratios_) >= least) ||
           (highest < 1 && median(ratios_) <= 1 / least);
  }
  bool is_within(double change) const {
    return speedup().lowest > 1 / change && speedup().highest < change;
  }

private:
  std::pair<double, double> interval(double chance) const {
    const size_t outside = outside_interval(original_.size(), chance);
    return {ratios_[outside], ratios_[ratios_.size() - 1 - outside]};
  }

  std::vector<double> original_;
  std::vector<double> patched_;
  std::vector<double> ratios_;
};

} // namespace

SpeedVerdict judge_speed(const std::vector<TimedRun> &original,
                         const std::vector<TimedRun> &patched) {
  const auto measure = [&](const auto &nanoseconds) {
    return Measure(original, patched,
                   [&](const TimedRun &one) { return nanoseconds(one.times) / 1e3; });
  };
  const Measure kernels = measure([](const Times &t) { return t.kernel_ns; });
  const Measure device = measure([](const Times &t) { return t.device_ns; });
  const Measure beside_kernels = measure([](const Times &t) { return t.device_ns - t.kernel_ns; });
  const Measure run = measure([](const Times &t) { return t.run_ns; });
  const Measure host = measure([](const Times &t) { return t.run_ns - t.device_ns; });
  const Measure wall(original, patched, [](const TimedRun &one) { return one.wall_seconds * 1e6; });
  const Speeds speeds{static_cast<int>(original.size()), kernels.speedup(), device.speedup(),
                      run.speedup(), wall.speedup()};
  const auto says = [&](Verification::Verdict verdict, const char *what, const Speedup &speedup) {
    const bool is_gain = verdict == Verification::faster;
    return SpeedVerdict{verdict,
                        fmt::format("{} {:.2f} times as {}", what,
                                    is_gain ? speedup.value : 1 / speedup.value,
                                    is_gain ? "fast" : "long"),
                        speeds, true};
  };
  // Whether `part` surely takes back most of what was saved elsewhere.
  const auto takes_back = [](const Measure &part, double saved_us) {
    return part.loses(1) && -part.saved_us() > 0.9 * saved_us;
  };

  if (wall.loses(least_host_change) && -wall.saved_us() > least_host_us && !run.gains(1))
    return says(Verification::slower, "the whole program takes", speeds.wall);
  if (run.loses(least_host_change) && -run.saved_us() > least_host_us)
    return says(Verification::slower, "after the driver's start, the program takes", speeds.run);
  const bool run_gains =
      run.gains(least_host_change) && run.saved_us() > least_host_us && !wall.loses(1);
  const bool kernels_gain = kernels.gains(least_device_change) && speeds.device.highest > 1 &&
                            !takes_back(beside_kernels, kernels.saved_us());
  if (device.gains(least_device_change) || kernels_gain) {
    if (!run_gains && -host.saved_us() > least_host_us &&
        takes_back(host, std::max(device.saved_us(), kernels.saved_us())))
      return {Verification::same, "the host now takes the time that the device saves", speeds,
              true};
    SpeedVerdict faster = device.gains(least_device_change)
                              ? says(Verification::faster, "kernels and copies are", speeds.device)
                              : says(Verification::faster, "the kernels are", speeds.kernels);
    // The device's gain is sure long before a noisy host's loss is.
    faster.seems_changed = run.seems_changed(least_host_change) && -run.saved_us() > least_host_us;
    faster.is_settled = !faster.seems_changed;
    return faster;
  }
  if (run_gains)
    return says(Verification::faster, "after the driver's start, the program is", speeds.run);
  if (device.loses(least_device_change))
    return says(Verification::slower, "kernels and copies take", speeds.device);
  if (kernels.loses(least_device_change) && !beside_kernels.gains(1))
    return says(Verification::slower, "the kernels take", speeds.kernels);
  constexpr double wide = 1.15; // copies from pageable memory and the host are never steady
  return {Verification::same, "no time changed beyond the noise", speeds,
          kernels.is_within(least_device_change) && device.is_within(wide) && run.is_within(wide),
          kernels.seems_changed(least_device_change) || device.seems_changed(least_device_change) ||
              run.seems_changed(least_host_change)};
}

} // namespace spillway
