// The functions that `spillway profile` calls from a kernel's PTX. They count as `MemoryRules` in
// src/profile/counts.cpp does. A probe's counters have the fields of `Counts`, in several rows, so
// that SMs do not queue for one address. Before them all come the table of `AtomicHeat`, and a
// HyperLogLog sketch of the sectors that are touched.
using Word = unsigned long long;
extern __device__ Word spillway_counters[];

enum Field { waves, lanes, divergent, turns, fewest_turns, requests, sectors, bytes_asked, fields };
constexpr unsigned rows = 32, heat_bits = 10, sketch_bits = 10;

static __device__ __forceinline__ unsigned lane() {
  unsigned id;
  asm("mov.u32 %0, %%laneid;" : "=r"(id));
  return id;
}

static __device__ __forceinline__ bool is_first(unsigned mask) { return __ffs(mask) == lane() + 1; }

// With `atomicAdd`, ptxas lets other lanes run ahead at each call, and a warp stays in parts.
static __device__ __forceinline__ void add(unsigned counter, Word amount) {
  asm volatile(
      "red.global.add.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(&spillway_counters[counter])),
      "l"(amount));
}

static __device__ __forceinline__ void add(unsigned probe, Field field, Word amount) {
  unsigned sm;
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  add((1 << heat_bits) + (1 << sketch_bits) + (probe * rows + sm % rows) * fields + field, amount);
}

/// Whether each lane's partner at this distance wants the same address, or nothing.
static __device__ __forceinline__ bool are_paired(unsigned mask, unsigned same, unsigned distance) {
  return __all_sync(mask, ((mask & ~same) >> (lane() ^ distance) & 1) == 0);
}

static __device__ __forceinline__ void count_shared(unsigned probe, unsigned mask, unsigned address,
                                                    unsigned bytes, bool writes, bool atomic) {
  const unsigned shift = bytes >= 16 ? 4 : bytes >= 8 ? 3 : 2, columns = 128 >> shift;
  const unsigned same = __match_any_sync(mask, address >> shift);
  const bool paired =
      !writes && shift > 2 && (are_paired(mask, same, 1) || are_paired(mask, same, 2));
  const unsigned size = paired ? 2 * columns : columns;
  const unsigned phase = mask & ~0u >> (32 - size) << (lane() & -size);
  const unsigned words = __ballot_sync(mask, atomic || is_first(same & phase));
  // A word's turn is its place among those of its bank and phase.
  const unsigned rivals = __match_any_sync(mask, address >> shift & (columns - 1)) & words & phase;
  const unsigned turn = __popc(rivals & (1u << lane()) - 1);
  const unsigned in_turn = __match_any_sync(mask, turn) & words & phase;
  const unsigned total = __popc(__ballot_sync(mask, is_first(in_turn)));
  const unsigned phases = __popc(__ballot_sync(mask, is_first(phase)));
  if (is_first(mask)) {
    add(probe, turns, total);
    add(probe, fewest_turns, phases);
  }
}

static __device__ __forceinline__ void note_sector(Word sector) {
  Word hash = sector * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  Word *longest = &spillway_counters[(1 << heat_bits) + (hash >> (64 - sketch_bits))];
  const Word rank = __clzll(hash << sketch_bits | 1) + 1;
  if (*longest < rank) // a stale value costs only time, and a volatile one would part the warp
    asm volatile("red.global.max.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(longest)),
                 "l"(rank));
}

static __device__ __forceinline__ void count_global(unsigned probe, unsigned mask, Word address,
                                                    unsigned bytes) {
  const unsigned distinct = __ballot_sync(mask, is_first(__match_any_sync(mask, address >> 5)));
  if (is_first(mask)) {
    add(probe, requests, 1);
    add(probe, sectors, __popc(distinct));
    add(probe, bytes_asked, __popc(mask) * bytes);
  }
  if (distinct >> lane() & 1) note_sector(address >> 5);
  __syncwarp(mask);
}

static __device__ __forceinline__ void count_atomic(unsigned mask, Word address) {
  const unsigned same = __match_any_sync(mask, address), turns_needed = __popc(same);
  const unsigned in_sector = __match_any_sync(mask, address >> 5);
  // The lane with the most rivals speaks for its sector.
  unsigned most = 0;
  for (unsigned left = mask; left != 0; left &= left - 1) {
    const unsigned other = __shfl_sync(mask, turns_needed, __ffs(left) - 1);
    if (in_sector & left & -left) most = max(most, other);
  }
  if (is_first(in_sector)) add(unsigned(address >> 5) * 2654435769u >> (32 - heat_bits), most);
}

// Each ends by joining the lanes that came to it, so that it parts none that were together.
extern "C" __device__ void spillway_block(unsigned probe) {
  const unsigned mask = __activemask();
  if (is_first(mask)) {
    add(probe, waves, 1);
    add(probe, lanes, __popc(mask));
  }
  __syncwarp(mask);
}

extern "C" __device__ void spillway_branch(unsigned probe, unsigned taken) {
  const unsigned mask = __activemask();
  if (!__uni_sync(mask, taken) && is_first(mask)) add(probe, divergent, 1);
  __syncwarp(mask);
}

extern "C" __device__ void spillway_constant(unsigned probe, unsigned on, Word address) {
  const unsigned mask = __activemask();
  const unsigned same = __match_any_sync(mask, on ? address : ~Word(0));
  const unsigned distinct = __ballot_sync(mask, on && is_first(same));
  if (is_first(mask)) add(probe, turns, __popc(distinct));
  __syncwarp(mask);
}

/// `address` is generic. `how` is 0 for a load, 1 for a store and 2 for an atomic whose
/// lanes take a turn each.
extern "C" __device__ void spillway_access(unsigned probe, unsigned on, const void *address,
                                           unsigned bytes, unsigned how) {
  const unsigned mask = __activemask();
  const unsigned shared = __ballot_sync(mask, on && __isShared(address));
  const unsigned global = __ballot_sync(mask, on && __isGlobal(address));
  if (shared >> lane() & 1) count_shared(probe, shared, Word(address), bytes, how > 0, how > 1);
  if (global >> lane() & 1) count_global(probe, global, Word(address), bytes);
  if (how > 1 && global >> lane() & 1) count_atomic(global, Word(address));
  __syncwarp(mask);
}

/// A warp's time in the region is that of the lane that was longest in it.
extern "C" __device__ void spillway_times(Word inside, Word whole) {
  const unsigned mask = __activemask();
  for (unsigned longer = mask; longer != 0;) {
    const Word other = __shfl_sync(mask, inside, __ffs(longer) - 1);
    longer = __ballot_sync(mask, inside > other);
    inside = max(inside, other);
  }
  if (is_first(mask)) {
    add(0, waves, inside);
    add(0, lanes, whole);
  }
  __syncwarp(mask);
}
