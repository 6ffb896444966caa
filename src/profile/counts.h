// What is counted, on the GPU and on the CPU alike: for each instruction of the compiler's PTX or
// LLVM IR, how the waves ran it.
#pragma once

#include "machine/operation.h"
#include "target/target.h"

#include <bit>

namespace spillway {

enum class Work : uint8_t { integer, floats, doubles, memory, branch, other };
constexpr std::array work_names{"integer", "float", "double", "memory", "branch", "other"};

/// One instruction.
struct IrStep {
  std::vector<Location> locations;
  Work work = Work::other;
  /// An estimate of the machine instructions that it becomes: none for a move, many for a division.
  int slots = 1;
  int flops = 0; ///< a lane

  Space space = Space::none; ///< of an access
  int bytes = 0;
  bool writes = false;
  bool atomic = false;
  bool is_volatile = false;
  bool is_retried = false; ///< an atomic that shared memory does as a loop of swaps

  /// What shared memory is asked for, where ptxas has changed that.
  struct Served {
    int bytes = 0;      ///< more than its own if it took in its neighbours; 0 if it was taken in
    bool apart = false; ///< lanes at one address take a turn each, as in most atomics
  };
  std::optional<Served> changed;
  Served served() const { return changed.value_or(Served{bytes, atomic}); }

  struct Machine {
    uint64_t instructions = 0; ///< over the whole launch
    bool branches = false;     ///< else the assembler made predicates of it
  };
  std::optional<Machine> machine; ///< where the machine code was read
};

struct Counts {
  uint64_t waves = 0; ///< that ran it
  uint64_t lanes = 0;
  uint64_t divergent = 0;       ///< waves that a branch parted
  uint64_t turns = 0;           ///< that shared or constant memory took
  uint64_t fewest_turns = 0;    ///< that it would have taken with no conflict
  uint64_t requests = 0;        ///< to global memory
  uint64_t sectors = 0;         ///< that those touched
  uint64_t requested_bytes = 0; ///< that their lanes asked for

  Counts &operator+=(const Counts &other);
  bool operator==(const Counts &) const = default;
};

/// The turns that atomics take at each sector of global memory, in a table that sectors share by a
/// hash. Lanes at one address take a turn each, and those at different ones share a turn.
struct AtomicHeat {
  static constexpr int index_bits = 10;
  std::vector<uint64_t> turns = std::vector<uint64_t>(1 << index_bits);

  void add(const uint64_t *addresses, uint64_t lanes);
  /// Those of the busiest sector, above what sharing its entry accounts for.
  uint64_t hottest() const;
};

/// How a target's memory serves a wave.
struct MemoryRules {
  int wave_size = 32;
  int banks = 32;
  int sector_bytes = 32;
  bool pairs_lanes = true;        ///< a wide load that neighbours share takes half the turns
  bool has_constant_cache = true; ///< which serves one address at a time

  static MemoryRules of(const Target &target);

  /// `addresses` has an entry for each lane. share/probes.cu does the same on the GPU.
  void count_shared(const IrStep &access, const uint64_t *addresses, uint64_t lanes,
                    Counts &counts) const;
  void count_constant(const uint64_t *addresses, uint64_t lanes, Counts &counts) const;
  void count_global(const IrStep &access, const uint64_t *addresses, uint64_t lanes,
                    Counts &counts) const;
};

/// Calls `visit` with the number of each bit that is set.
template <typename Visit> void each_lane(uint64_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

} // namespace spillway
