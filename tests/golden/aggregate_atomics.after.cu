#ifndef SPILLWAY_DEFER
#define SPILLWAY_DEFER
namespace spillway {
// An atomic that waits in `place`, if there is one. It then has no result.
template <typename Place, typename T, typename Value>
__device__ __forceinline__ T defer(Place *place, T *at, Value value) {
  if (!place) return Place::Op::apply(at, (T)value);
  place->take(at, (T)value);
  return T();
}
}
#endif

#ifndef SPILLWAY_ATOMIC_ADD
#define SPILLWAY_ATOMIC_ADD
namespace spillway {
struct AtomicAdd {
  template <typename Value> static __device__ Value of(Value a, Value b) { return a + b; }
  template <typename Value> static __device__ Value apply(Value *at, Value by) { return atomicAdd(at, by); }
};
}
#endif

#ifndef SPILLWAY_TABLE
#define SPILLWAY_TABLE
namespace spillway {
// Atomics on the first `Bins` elements of an array, which a block combines in shared memory. Its
// threads use `Copies` tables, so that they meet less often. All of them make it, and finish it.
template <typename Operation, typename T, unsigned Bins, unsigned Copies> struct Table {
  typedef Operation Op;
  T *bins, *array;
  unsigned rank, threads;
  __device__ Table(T *shared, const void *global)
      : bins(shared), array((T *)global),
        rank(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)),
        threads(blockDim.x * blockDim.y * blockDim.z) {
    for (unsigned i = rank; i < Bins * Copies; i += threads) bins[i] = T();
    __syncthreads();
  }
  __device__ void take(T *at, T value) {
    const size_t bin = at - array;
    if (bin < Bins) Op::apply(bins + (unsigned)bin * Copies + rank % Copies, value);
    else Op::apply(at, value);
  }
  __device__ void finish() {
    __syncthreads();
    for (unsigned bin = rank; bin < Bins; bin += threads) {
      T all = T();
      for (unsigned i = 0; i < Copies; ++i) all = Op::of(all, bins[bin * Copies + (bin + i) % Copies]);
      if (all != T()) Op::apply(array + bin, all);
    }
  }
};
}
#endif

// combine atomics in shared memory, 256 bins 8 times; 8 blocks a multiprocessor, in turns
// launched as 65536 x 256 with 16777216
static __device__ __forceinline__ void count_bytes_body(dim3 blockIdx,
    spillway::Table<spillway::AtomicAdd, unsigned, 256, 8> *add_counts, const unsigned char *text,
    unsigned *counts, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) spillway::defer(add_counts, &counts[text[i]], 1);
}

__global__ void count_bytes(const unsigned char *text, unsigned *counts, int n) {
  count_bytes_body(blockIdx, nullptr, text, counts, n);
}

// Faster, with atomics that are combined first and blocks that take several turns.
__global__ void count_bytes_tuned(unsigned turns, const unsigned char *text, unsigned *counts,
                                  int n) {
  __shared__ unsigned add_counts_bins[2048];
  spillway::Table<spillway::AtomicAdd, unsigned, 256, 8> add_counts(add_counts_bins, counts);
  for (unsigned turn = blockIdx.x; turn < turns; turn += gridDim.x)
    count_bytes_body(dim3(turn, blockIdx.y, blockIdx.z), &add_counts, text, counts, n);
  add_counts.finish();
}

inline void launch_count_bytes(dim3 grid, dim3 block, const unsigned char *text, unsigned *counts,
                               int n) {
  if (block.x * block.y * block.z <= 256)
    count_bytes_tuned<<<dim3((grid.x < 1056 ? grid.x : 1056), grid.y, grid.z), block>>>(grid.x,
        text, counts, n);
  else count_bytes<<<grid, block>>>(text, counts, n);
}

void run_count_bytes(const unsigned char *text, unsigned *counts, int n) {
  launch_count_bytes((n + 255) / 256, 256, text, counts, n);
}
