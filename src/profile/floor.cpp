#include "profile/floor.h"

namespace spillway {
namespace {

/// Integers count only in a kernel that is about them. In any other they are mostly addresses,
/// which a better kernel would have fewer of.
double arithmetic_time(const DeviceRates &rates, const CountedWork &work) {
  constexpr double few_floats = 0.02;
  const bool is_of_integers = work.floats + work.doubles < few_floats * work.integers;
  return std::max((is_of_integers ? work.integers : work.floats) / rates.floats_per_us,
                  work.doubles / rates.doubles_per_us);
}

} // namespace

Floor::Floor(const DeviceRates &rates, const std::optional<CountedWork> &counted, double time_us)
    : bytes(rates.bytes), launch_us(rates.launch_us), kernel_us(time_us) {
  // Textures and constants are in no sector that is counted.
  if (counted && counted->sector_bytes > 0)
    bytes = std::min<double>(bytes, counted->sector_bytes + rates.texture_bytes);
  if (bytes > 0) bandwidth_us = std::max(0.0, rates.copy_us - launch_us) * bytes / rates.bytes;
  if (counted && rates.floats_per_us > 0) arithmetic_us = arithmetic_time(rates, *counted);
}

Floor::Limit Floor::limit() const {
  return microseconds() == launch_us      ? launch
         : microseconds() == bandwidth_us ? bandwidth
                                          : arithmetic;
}

double Floor::microseconds() const {
  return std::max({bandwidth_us, arithmetic_us.value_or(0), launch_us});
}

std::optional<double> Floor::distance() const {
  constexpr double clearly_less = 0.8;
  if (microseconds() <= 0 || (limit() == bandwidth && kernel_us < clearly_less * microseconds()))
    return std::nullopt;
  return std::max(1.0, kernel_us / microseconds());
}

double Floor::winnable_share() const { return 1 - (1 / distance().value_or(1)); }

} // namespace spillway
