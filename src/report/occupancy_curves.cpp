#include "report/occupancy_curves.h"

#include <numeric>

namespace spillway {
namespace {

/// Waves only fall as a resource grows, so the end of each step is found by bisection.
Curve falling_steps(const Target &target, Usage usage, int Usage::*resource, int most) {
  const auto waves_with = [&](int amount) {
    usage.*resource = amount;
    return occupancy(target, usage).waves;
  };
  Curve steps;
  for (int last = 0; last < most;) {
    const int waves = waves_with(++last);
    for (int beyond = most + 1; beyond - last > 1;) {
      const int middle = std::midpoint(last, beyond);
      (waves_with(middle) == waves ? last : beyond) = middle;
    }
    steps.emplace_back(last, waves);
  }
  return steps;
}

Curve block_steps(const Target &target, Usage usage) {
  const int wave = usage.wave_size > 0 ? usage.wave_size : target.architecture.wave_size;
  Curve steps;
  for (usage.block_threads = wave; usage.block_threads <= target.architecture.max_threads;
       usage.block_threads += wave)
    steps.emplace_back(usage.block_threads, occupancy(target, usage).waves);
  return steps;
}

/// On most of AMD's and Intel's chips one block gets 64 KiB at most, whatever the unit has.
int most_shared(const Architecture &chip, const Usage &usage) {
  const int all = chip.shared_bytes - chip.shared_reserved;
  return chip.vendor == Vendor::nvidia || usage.shared_bytes > 64 << 10 ? all
                                                                        : std::min(all, 64 << 10);
}

} // namespace

OccupancyCurves occupancy_curves(const Explanation &one) {
  const Architecture &chip = one.target.architecture;
  const Usage usage = one.kernel.usage(volume(one.launch.block), one.launch.dynamic_shared_bytes);
  return {falling_steps(one.target, usage, &Usage::registers,
                        std::max(chip.max_registers, usage.registers)),
          falling_steps(one.target, usage, &Usage::shared_bytes, most_shared(chip, usage)),
          block_steps(one.target, usage)};
}

} // namespace spillway
