#ifndef SPILLWAY_CREW
#define SPILLWAY_CREW
namespace spillway {
// The threads of a block that have not returned, which load a tile together. Each is numbered
// within its row, within its column, and among all.
template <int Width, int Height> struct Crew {
  unsigned x = 0, width = 1, y = 0, height = 1, rank = 0, count = 1;
  __device__ Crew(bool is_needed) {
    if (!is_needed) return;
    x = threadIdx.x, y = threadIdx.y, count = __syncthreads_count(1);
    width = __syncthreads_count(y == 0), height = __syncthreads_count(x == 0), rank = x + width * y;
    if (__syncthreads_and(x < width && y < height) && count == width * height) return;
    __shared__ unsigned seen[Width + Height + 1];
    unsigned *column = seen + x, *row = seen + Width + y, *all = seen + Width + Height;
    atomicExch(column, 0u), atomicExch(row, 0u), atomicExch(all, 0u);
    __syncthreads();
    x = atomicAdd(row, 1u), y = atomicAdd(column, 1u), rank = atomicAdd(all, 1u);
    __syncthreads();
    width = *row, height = *column;
  }
};
}
#endif

#ifndef SPILLWAY_APART
#define SPILLWAY_APART
// Whether each pointer is into another allocation. Only nvcc's builds can ask the driver.
template <typename... T> static bool are_apart(T *...pointers) {
  static void *get = nullptr;
#if defined(__NVCC__) && CUDART_VERSION >= 12050
  static int failed = cudaGetDriverEntryPointByVersion("cuPointerGetAttribute", &get, 12000, 0);
  if (failed) return false;
#endif
  const int range_start = 11; // CU_POINTER_ATTRIBUTE_RANGE_START_ADDR
  size_t starts[] = {(size_t)pointers...};
  for (size_t &start : starts) {
    if (!get || (start && ((int (*)(void *, int, size_t))get)(&start, range_start, start)))
      return false;
    for (size_t *earlier = starts; earlier != &start; ++earlier)
      if (start && *earlier == start) return false;
  }
  return true;
}
#endif

// stage 512 trips of the loop at line 6 in shared memory; keep `out` in registers
// launched as 64 x 256 with 16384
template <bool Tuned>
static __device__ __forceinline__ void potentials_body(const float *x, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const bool runs = Tuned && 0 < n;
  float out_own = runs ? out[i] : 0;
  alignas(16) __shared__ float x_tile[1][Tuned ? 512 : 1];
  const spillway::Crew<256, 1> crew(Tuned);
  for (int from = 0, to; from < n; from = to) {
    to = Tuned && n - from > 512 ? from + 512 : n;
    if (Tuned) {
      __syncthreads();
      for (int j = from + crew.rank; j < to; j += crew.count) x_tile[0][j - from] = x[j];
      __syncthreads();
    }
    for (int j = from; j < to; j++) (Tuned ? out_own : out[i]) += rsqrtf(1 + fabsf(x[i] - (Tuned ? x_tile[0][j - from] : x[j])));
  }
  if (runs) out[i] = out_own;
}

__global__ void potentials(const float *x, float *out, int n) { potentials_body<false>(x, out, n); }

// Faster, with accumulators in registers and shared operands in shared memory.
__global__ void potentials_tuned(const float *x, float *out, int n) {
  potentials_body<true>(x, out, n);
}

inline void launch_potentials(dim3 grid, dim3 block, const float *x, float *out, int n) {
  if (block.x == 256 && block.y == 1 && block.z == 1 && n >= 16 && n < (1 << 30) &&
      are_apart(x, out))
    potentials_tuned<<<grid, block>>>(x, out, n);
  else potentials<<<grid, block>>>(x, out, n);
}

void run_potentials(const float *x, float *out, int n) {
  launch_potentials((n + 255) / 256, 256, x, out, n);
}
