// Occupancy as each vendor's own calculator gives it: warps an SM on NVIDIA (cuda_occupancy.h),
// waves a SIMD on AMD (LLVM), waves a CU on its VLIW chips (AMD's OpenCL optimization guide), and
// hardware threads an Xe-core on Intel (its GPU Occupancy Calculator).
#pragma once

#include "target/target.h"

#include <optional>
#include <vector>

namespace spillway {

/// What a kernel asks of a unit.
struct Usage {
  int registers = 0;
  int scalar_registers = 0;
  int shared_bytes = 0;
  int barriers = 0;
  int block_threads = 0;
  int wave_size = 0;      ///< 0 for the target's default; RDNA and Intel run several sizes
  bool cu_mode = false;   ///< on RDNA, a block keeps to one CU, half a WGP
  int shared_granule = 0; ///< bytes, where the compiler counts in larger steps than the target
};

enum class Limiter { none, registers, scalar_registers, shared_memory, barriers, block_size };

/// What must hold for more waves. Every field that is set must be met.
struct NextStep {
  int waves = 0;
  std::optional<int> registers;
  std::optional<int> scalar_registers;
  std::optional<int> shared_bytes;
  std::optional<int> barriers;
  std::optional<int> block_threads;
};

struct Occupancy {
  int waves = 0;
  int max_waves = 0;
  Limiter limiter = Limiter::none;
  std::optional<NextStep> next;
};

Occupancy occupancy(const Target &target, const Usage &usage);

struct RegisterStep {
  int registers; ///< the most that still give `waves`
  int waves;
};

/// Every occupancy that registers alone can give a kernel, from the fewest registers to the most.
std::vector<RegisterStep> register_steps(const Target &target, Usage usage);

/// The static shared memory that can be added to `usage` at no cost in waves.
int spare_shared_bytes(const Target &target, Usage usage);

/// The length of a row of shared memory with a word for each thread: whole rounds of the banks.
int row_threads(Vendor vendor, int block_threads);

/// The largest block that can be launched with this many registers a thread.
int largest_block(const Target &target, int registers);

} // namespace spillway
