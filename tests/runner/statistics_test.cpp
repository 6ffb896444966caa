#include "evaluate/tester.h"
#include "harness/harness.h"
#include "launch_file/element_type.h"
#include "runner/floats.h"

#include <cmath>

namespace spillway {
namespace {

TEST(Statistics, TheIntervalIsTheSignTests) {
  // Of 11 values, the second and the tenth bound the median with 95% confidence.
  const Timing timing = summarize({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, std::vector<double>(11, 2));
  EXPECT_DOUBLE_EQ(timing.speedup(), 3);
  EXPECT_DOUBLE_EQ(timing.lowest_speedup, 1);
  EXPECT_DOUBLE_EQ(timing.highest_speedup, 5);
  EXPECT_EQ(summarize({2, 2, 2, 2, 2}, {1, 1, 1, 1, 1}).lowest_speedup, 0);
}

/// Of 1,000 simulated comparisons under drift and 20% noise, how many count as a gain.
int gains_seen(double true_speedup) {
  int gains = 0;
  for (uint64_t experiment = 0; experiment < 1000; ++experiment) {
    std::vector<double> baseline;
    std::vector<double> candidate;
    for (uint64_t pair = 0; pair < 21; ++pair) {
      const double drift = 100.0 + (10.0 * pair);
      baseline.push_back(drift * (1 + (0.2 * random_fraction(experiment, 2 * pair))));
      candidate.push_back(drift * (1 + (0.2 * random_fraction(experiment, (2 * pair) + 1))) /
                          true_speedup);
    }
    gains += Verdict{.overall = summarize(baseline, candidate)}.gains() ? 1 : 0;
  }
  return gains;
}

TEST(Statistics, NoiseIsNoGain) {
  EXPECT_LE(gains_seen(1), 25);
  EXPECT_EQ(gains_seen(1.3), 1000);
  EXPECT_FALSE(
      Verdict{.overall = summarize(std::vector<double>(50, 101), std::vector<double>(50, 100))}
          .gains());
}

TEST(Statistics, LaunchesCountByTheirGpuTime) {
  const Job job{.samples = {{.count = 1, .weight = 300}, {.count = 3, .weight = 100}}};
  const Timing both = combine_timings(job, {{0, {30, 10, 3, 3}}, {1, {2, 2, 1, 1}}});
  EXPECT_DOUBLE_EQ(both.baseline_us, 9);
  EXPECT_DOUBLE_EQ(both.speedup(), 2);
}

double error_between(const std::vector<float> &a, const std::vector<float> &b) {
  const auto reader = [](const std::vector<float> &values) -> ReadBytes {
    return [&](uint64_t at, std::span<char> out) {
      std::copy_n(reinterpret_cast<const char *>(values.data()) + at, out.size(), out.data());
    };
  };
  return relative_error(4 * a.size(), 4, reader(a), reader(b));
}

TEST(Floats, TheErrorIsRelativeToTheValueOrToTheRootMeanSquare) {
  EXPECT_DOUBLE_EQ(error_between({9, 0, 0, 0}, {8, 0, 0, 0}), 1.0 / 8);
  EXPECT_DOUBLE_EQ(error_between({8, 1, 0, 0}, {8, 0, 0, 0}), 1.0 / 4);
  EXPECT_EQ(error_between({NAN, INFINITY, -0.0F}, {-NAN, INFINITY, 0}), 0);
  EXPECT_TRUE(std::isinf(error_between({NAN, 1}, {1, 1})));
  EXPECT_TRUE(std::isinf(error_between({1, 1}, {INFINITY, 1})));
}

TEST(Floats, EachPieceOfALargeBufferCounts) {
  constexpr size_t count = 9'000'000; // more than is in memory at one time
  std::vector<float> expected(count);
  expected.back() = 6000; // which makes the root mean square 2
  for (const size_t at : {size_t{0}, count / 2, count - 2}) {
    std::vector<float> found = expected;
    found[at] = 1;
    EXPECT_DOUBLE_EQ(error_between(found, expected), 0.5) << at;
  }
}

TEST(Floats, ScramblingLeavesNoIntegersAndKeepsTheRange) {
  std::vector<float> values{0, 1, 100, -7, NAN};
  scramble_floats({reinterpret_cast<char *>(values.data()), 4 * values.size()}, 4, 0, 0);
  for (float value : values) EXPECT_NE(value, std::round(value));
  using testing::FloatNear;
  EXPECT_THAT(values, ElementsAre(FloatNear(0.5, 0.5), FloatNear(0.96, 0.04), FloatNear(96, 4),
                                  FloatNear(-6.75, 0.25), FloatNear(0.5, 0.5)));
}

} // namespace
} // namespace spillway
