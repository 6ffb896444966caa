#ifndef SPILLWAY_TEAM
#define SPILLWAY_TEAM
namespace spillway {
// `Size` threads of a block that share one piece of work. They lie `Apart` threads apart: 1, or 32 and more.
template <int Size, int Apart = 1> struct ThreadTeam {
  static constexpr int size = Size, in_block = Size;
  static __device__ int lane() { return threadIdx.x / Apart % Size; }
  static __device__ bool leads() { return lane() == 0; }
#ifdef __HIP__
  static __device__ void sync_warp() { __threadfence_block(); }
  static __device__ int flip(int word, int by) { return __shfl_xor(word, by); }
#else
  static __device__ unsigned mask() { return ~0u >> (-Size & 31) << (threadIdx.x % 32 / Size * Size); }
  static __device__ void sync_warp() { __syncwarp(mask()); }
  static __device__ int flip(int word, int by) { return __shfl_xor_sync(mask(), word, by); }
#endif
  static __device__ void sync() { Size == 1 ? void() : Size * Apart > 32 ? __syncthreads() : sync_warp(); }
  // The value of the lane that differs from this one in the bit `step`.
  template <typename T> static __device__ T exchange(T value, int step) {
    __shared__ int board[Size * Apart];
    int words[(sizeof value + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
    for (int &word : words)
      if (Size * Apart <= 32 || step * Apart < 32) word = flip(word, step);
      else sync(), board[threadIdx.x] = word, sync(), word = board[threadIdx.x ^ step * Apart];
    memcpy((void *)&value, words, sizeof value);
    return value;
  }
};
}
#endif

#ifndef SPILLWAY_ROW_TEAM
#define SPILLWAY_ROW_TEAM
namespace spillway {
// A team in place of a block. Several small ones share a block of `Threads`.
template <int Size, int Threads> struct RowTeam : ThreadTeam<Size> {
  static constexpr int count = Threads / Size;
  static __device__ int index() { return threadIdx.x / Size % count; }
  // Each lane gets the result of all.
  template <typename T, typename Op> static __device__ void reduce(T &value, Op op) {
    for (int step = 1; step < Size; step *= 2) value = op(value, RowTeam::exchange(value, step));
  }
  template <typename T, int N, typename Op> static __device__ void reduce(T (&values)[N], Op op) {
    for (int i = 1; i < N; ++i) values[0] = op(values[0], values[i]);
    reduce(values[0], op);
    for (int i = 1; i < N; ++i) values[i] = values[0];
  }
};
}
#endif

// trees as shuffles among 32 lanes, with 16 of a row in each
// launched as 65536 x 256 with 256
template <bool Tuned, int Kept>
static __device__ __forceinline__ void centre_rows_body(dim3 threadIdx, dim3 blockIdx,
    const float *__restrict__ x, float *y, int n) {
  typedef spillway::RowTeam<32, 128> Team;
  float part_own = {};
  __shared__ float part[256];
  const int t = threadIdx.x, row = blockIdx.x;
  float sum = 0;
  float x_kept[16];
  #pragma unroll
  for (int slot_2 = 0; slot_2 < Kept; ++slot_2) {
    int c = t + slot_2 * Team::size;
    if (c < n) x_kept[slot_2] = x[row * n + c];
  }
  int slot = 0;
  #pragma unroll (Kept ? Kept : 4)
  for (int c = t; (!Kept || slot < Kept) && c < n; c += Tuned ? Team::size : 256, slot += Kept > 0) sum += (Kept ? x_kept[slot] : x[row * n + c]);
  (Tuned ? part_own : part[t]) = sum;
  if (Tuned) Team::sync();
  else __syncthreads();
  if (Tuned) {
    Team::reduce(part_own, [](float a, float b) { return a + b; });
    Team::sync();
  } else {
    for (int half = 128; half > 0; half /= 2) {
      if (t < half) part[t] += part[t + half];
      __syncthreads();
    }
  }
  int slot_3 = 0;
  #pragma unroll (Kept ? Kept : 4)
  for (int c = t; (!Kept || slot_3 < Kept) && c < n; c += Tuned ? Team::size : 256, slot_3 += Kept > 0) y[row * n + c] = (Kept ? x_kept[slot_3] : x[row * n + c]) - (Tuned ? part_own : part[0]) / n;
}

__global__ void centre_rows(const float *__restrict__ x, float *y, int n) {
  centre_rows_body<false, 0>(threadIdx, blockIdx, x, y, n);
}

// Faster, with 32 threads for each old block. `launch_centre_rows` chooses.
__global__ void centre_rows_tuned(unsigned rows, const float *__restrict__ x, float *y, int n) {
  const unsigned row = blockIdx.x * 4 + threadIdx.x / 32;
  if (row >= rows) return;
  if (n <= 512)
    centre_rows_body<true, 16>(dim3(threadIdx.x % 32, 0, 0), dim3(row, blockIdx.y, blockIdx.z), x,
                               y, n);
  else
    centre_rows_body<true, 0>(dim3(threadIdx.x % 32, 0, 0), dim3(row, blockIdx.y, blockIdx.z), x, y,
                              n);
}

inline void launch_centre_rows(dim3 grid, dim3 block, const float *__restrict__ x, float *y,
                               int n) {
  if (block.x == 256 && block.y == 1 && block.z == 1 && n > 0 && grid.x < (1 << 30))
    centre_rows_tuned<<<dim3((grid.x + 3) / 4, grid.y, grid.z), 128>>>(grid.x, x, y, n);
  else centre_rows<<<grid, block>>>(x, y, n);
}

void run_centre_rows(const float *x, float *y, int rows, int n) {
  launch_centre_rows(rows, 256, x, y, n);
}
