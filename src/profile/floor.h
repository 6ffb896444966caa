// The least time in which a launch could do its present work, on its device.
#pragma once

#include "profile/counts.h"
#include "runner/protocol.h"

namespace spillway {

/// A launch's arithmetic, in instructions of one lane, and what it asks of global memory.
struct CountedWork {
  double integers = 0;
  double floats = 0;
  double doubles = 0;
  double sector_bytes = 0;
};

struct Floor {
  enum Limit : uint8_t { bandwidth, arithmetic, launch };
  static constexpr std::array limit_names{"bandwidth", "arithmetic", "launch"};

  /// Without `counted`, the arithmetic is not known.
  Floor(const DeviceRates &rates, const std::optional<CountedWork> &counted, double kernel_us);

  Limit limit() const;
  /// The largest of the three.
  double microseconds() const;
  /// The kernel's time as a multiple of that. Nothing for one that clearly beats it, and so touches
  /// only a part of its buffers.
  std::optional<double> distance() const;
  /// The part of the kernel's time that lies above it, from 0 to 1.
  double winnable_share() const;

  uint64_t bytes = 0;
  double bandwidth_us = 0;
  std::optional<double> arithmetic_us;
  double launch_us = 0;
  double kernel_us = 0;
};

} // namespace spillway
