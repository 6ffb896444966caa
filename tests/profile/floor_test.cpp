#include "harness/harness.h"
#include "profile/floor.h"

namespace spillway {
namespace {

constexpr DeviceRates rates{
    .bytes = 1000, .copy_us = 12, .launch_us = 2, .floats_per_us = 100, .doubles_per_us = 10};

TEST(Floors, AreTheLargestOfBandwidthArithmeticAndTheLaunch) {
  const auto floor_for = [](const CountedWork &work) {
    const Floor floor(rates, work, 100);
    return std::pair(floor.limit(), floor.microseconds());
  };
  EXPECT_EQ(floor_for({.floats = 500, .sector_bytes = 9000}), std::pair(Floor::bandwidth, 10.0));
  EXPECT_EQ(floor_for({.floats = 5000, .sector_bytes = 9000}), std::pair(Floor::arithmetic, 50.0));
  EXPECT_EQ(floor_for({.floats = 500, .doubles = 400}), std::pair(Floor::arithmetic, 40.0));
  EXPECT_EQ(floor_for({.floats = 10, .sector_bytes = 500}), std::pair(Floor::bandwidth, 5.0));
  EXPECT_EQ(floor_for({.floats = 10, .sector_bytes = 32}), std::pair(Floor::launch, 2.0));
}

TEST(Floors, CountIntegersOnlyInAKernelOfIntegers) {
  EXPECT_EQ(Floor(rates, CountedWork{.integers = 8000}, 100).arithmetic_us, 80);
  EXPECT_EQ(Floor(rates, CountedWork{.integers = 8000, .floats = 2000}, 100).arithmetic_us, 20);
  EXPECT_EQ(Floor(rates, std::nullopt, 100).arithmetic_us, std::nullopt);
}

TEST(Floors, LeaveNothingToWinForAKernelThatBeatsThem) {
  EXPECT_EQ(Floor(rates, std::nullopt, 40).distance(), 4);
  EXPECT_EQ(Floor(rates, std::nullopt, 40).winnable_share(), 0.75);
  EXPECT_EQ(Floor(rates, std::nullopt, 5).distance(), std::nullopt);
  EXPECT_EQ(Floor(rates, std::nullopt, 5).winnable_share(), 0);
}

} // namespace
} // namespace spillway
