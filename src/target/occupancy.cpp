#include "target/occupancy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstdlib>

namespace spillway {
namespace {

int divide_up(int value, int by) { return (value + by - 1) / by; }
int round_up(int value, int to) { return divide_up(value, to) * to; }

/// The waves that each resource would allow if it were the only one.
class Limits {
public:
  Limits(const Target &target, const Usage &usage) : chip_(target.architecture), usage_(usage) {
    if (intel() && usage.wave_size > 0) chip_.wave_size = usage.wave_size;
    chip_.shared_granule = std::max(chip_.shared_granule, usage.shared_granule);
    if (usage.wave_size > chip_.wave_size) { // a wave of 64 takes two passes' registers
      chip_.wave_size = usage.wave_size;
      chip_.registers /= 2;
      chip_.register_granule /= 2;
    }
    if (usage.cu_mode && chip_.has_wgps) {
      chip_.simds /= 2;
      chip_.shared_bytes /= 2;
      chip_.max_blocks /= 2;
    }
  }

  int max_waves() const { return by_unit() ? unit_waves() : chip_.waves_per_simd; }

  int by_registers() const {
    const int each = round_up(std::max(usage_.registers, 1), chip_.register_granule);
    const int per_simd = chip_.registers / each;
    // Neither LLVM nor AMD's guide rounds a register limit down to whole blocks.
    return by_unit() ? from_blocks(per_simd * chip_.simds / block_waves()) : std::max(per_simd, 1);
  }

  int by_scalar_registers() const {
    const int count = usage_.scalar_registers;
    if (!chip_.scalar_registers_limit || count <= 80) return INT_MAX;
    return count <= 88 ? 9 : count <= 100 ? 8 : 7;
  }

  int by_shared_memory() const {
    const int each = round_up(usage_.shared_bytes + chip_.shared_reserved, chip_.shared_granule);
    return each == 0 ? INT_MAX
                     : from_blocks(chip_.shared_bytes / (intel() ? slm_step(each) : each));
  }

  int by_barriers() const {
    if (chip_.barriers == 0 || usage_.barriers == 0) return INT_MAX;
    return from_blocks(chip_.barriers / usage_.barriers);
  }

  int by_block_size() const {
    const bool takes_a_slot = chip_.vendor != Vendor::amd || block_waves() > 1;
    const int fit = unit_waves() / block_waves();
    return from_blocks(takes_a_slot ? std::min(fit, chip_.max_blocks) : fit);
  }

  int waves() const {
    return std::min({by_registers(), by_scalar_registers(), by_shared_memory(), by_barriers(),
                     by_block_size(), max_waves()});
  }

private:
  bool intel() const { return chip_.vendor == Vendor::intel; }
  bool by_unit() const { return chip_.vendor == Vendor::nvidia || intel(); }
  int unit_waves() const { return chip_.simds * chip_.waves_per_simd; }
  int block_waves() const { return divide_up(usage_.block_threads, chip_.wave_size); }

  int from_blocks(int blocks) const {
    const int waves = blocks * block_waves();
    return by_unit() ? waves : divide_up(waves, chip_.simds);
  }

  /// Intel hands out powers of two, and Xe-HPC also 24, 48 and 96 KiB.
  int slm_step(int bytes) const {
    const int power = static_cast<int>(std::bit_ceil<unsigned>(bytes));
    const int between = power / 4 * 3;
    return chip_.family == "Xe-HPC" && between >= std::max(bytes, 24 << 10) ? between : power;
  }

  Architecture chip_;
  Usage usage_;
};

struct Resource {
  Limiter limiter;
  int (Limits::*limit)() const;
  int Usage::*used;
  std::optional<int> NextStep::*allowed;
};

constexpr std::array resources{
    Resource{Limiter::registers, &Limits::by_registers, &Usage::registers, &NextStep::registers},
    Resource{Limiter::scalar_registers, &Limits::by_scalar_registers, &Usage::scalar_registers,
             &NextStep::scalar_registers},
    Resource{Limiter::shared_memory, &Limits::by_shared_memory, &Usage::shared_bytes,
             &NextStep::shared_bytes},
    Resource{Limiter::barriers, &Limits::by_barriers, &Usage::barriers, &NextStep::barriers},
};

std::optional<NextStep> step_by_block_size(const Target &target, Usage usage, int waves) {
  const int now = usage.block_threads;
  std::optional<NextStep> nearest;
  for (int threads = 32; threads <= target.architecture.max_threads; threads *= 2) {
    usage.block_threads = threads;
    const int reached = Limits(target, usage).waves();
    if (reached > waves &&
        (!nearest || std::abs(threads - now) < std::abs(*nearest->block_threads - now)))
      nearest = NextStep{.waves = reached, .block_threads = threads};
  }
  return nearest;
}

/// Lowers every resource that holds the kernel at `waves`: one alone would gain nothing.
NextStep step_by_resources(const Target &target, Usage usage, int waves) {
  NextStep step;
  for (const Resource &resource : resources) {
    int &used = usage.*resource.used;
    const auto holds_back = [&] { return (Limits(target, usage).*resource.limit)() <= waves; };
    if (!holds_back()) continue;
    int enough = 0; // each limit only falls as its resource grows, so bisect
    for (int too_much = used; too_much - enough > 1;) {
      used = (enough + too_much) / 2;
      (holds_back() ? too_much : enough) = used;
    }
    step.*resource.allowed = used = enough;
  }
  step.waves = Limits(target, usage).waves();
  return step;
}

} // namespace

Occupancy occupancy(const Target &target, const Usage &usage) {
  const Limits limits(target, usage);
  Occupancy result{.waves = limits.waves(), .max_waves = limits.max_waves()};
  if (result.waves == result.max_waves) return result;
  if (limits.by_block_size() == result.waves) {
    result.limiter = Limiter::block_size;
    result.next = step_by_block_size(target, usage, result.waves);
    return result;
  }
  result.limiter = std::ranges::find_if(resources, [&](const Resource &resource) {
                     return (limits.*resource.limit)() == result.waves;
                   })->limiter;
  result.next = step_by_resources(target, usage, result.waves);
  return result;
}

std::vector<RegisterStep> register_steps(const Target &target, Usage usage) {
  std::vector<RegisterStep> steps;
  for (usage.registers = 1; usage.registers <= target.architecture.max_registers;
       ++usage.registers) {
    const int waves = Limits(target, usage).waves();
    if (waves == 0) break;
    if (steps.empty() || steps.back().waves != waves) steps.push_back({0, waves});
    steps.back().registers = usage.registers;
  }
  return steps;
}

int spare_shared_bytes(const Target &target, Usage usage) {
  const bool nvidia = target.vendor() == Vendor::nvidia;
  const int most_static = (nvidia ? 48 : 64) << 10;
  // AMD's chips hand LDS out in steps of up to this much, though LLVM does not count so.
  const int unit_kib = target.architecture.shared_bytes >> 10;
  const int step = nvidia ? 128 : unit_kib == 160 ? 1280 : unit_kib == 320 ? 2048 : 1024;
  const int waves = Limits(target, usage).waves();
  const int used = usage.shared_bytes;
  // A block that needs more than this in all cannot be launched without asking for it.
  for (int total = most_static / step * step; total > used; total -= step) {
    usage.shared_bytes = total;
    if (Limits(target, usage).waves() == waves) return total - used;
  }
  return 0;
}

int row_threads(Vendor vendor, int block_threads) {
  return round_up(std::max(block_threads, 1), vendor == Vendor::nvidia ? 32 : 64);
}

int largest_block(const Target &target, int registers) {
  const Architecture &chip = target.architecture;
  const int per_simd = chip.registers / round_up(std::max(registers, 1), chip.register_granule);
  return std::min(chip.max_threads, per_simd * chip.simds * chip.wave_size);
}

} // namespace spillway
