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

// share the loop at line 7 among 32 lanes
// launched as 64 x 256 with 4096
template <bool Tuned>
static __device__ __forceinline__ void row_dots_body(dim3 threadIdx, dim3 blockIdx, dim3 blockDim,
    const float *a, const float *x, float *y, int n) {
  typedef spillway::ThreadTeam<Tuned ? 32 : 1> Team;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int j = Team::lane(); j < n; j += Team::size) sum += a[i * n + j] * x[j];
  for (int step = 1; step < Team::in_block; step *= 2) sum += Team::exchange(sum, step);
  if (!Team::leads()) return;
  y[i] = sum;
}

__global__ void row_dots(const float *a, const float *x, float *y, int n) {
  row_dots_body<false>(threadIdx, blockIdx, blockDim, a, x, y, n);
}

// Faster, with 32 threads for each old one. `launch_row_dots` chooses.
__global__ void row_dots_tuned(const float *a, const float *x, float *y, int n) {
  const unsigned thread = blockIdx.x * 4 + threadIdx.x / 32;
  row_dots_body<true>(dim3(thread % 256, 0, 0), dim3(thread / 256, 0, 0), 256, a, x, y, n);
}

inline void launch_row_dots(dim3 grid, dim3 block, const float *a, const float *x, float *y,
                            int n) {
  if (block.x == 256 && block.y == 1 && block.z == 1 && n < (1 << 30) && n >= 64 &&
      grid.x < (1 << 22) && grid.y * grid.z == 1)
    row_dots_tuned<<<grid.x * 64, 128>>>(a, x, y, n);
  else row_dots<<<grid, block>>>(a, x, y, n);
}

void run_row_dots(const float *a, const float *x, float *y, int n) {
  launch_row_dots((n + 255) / 256, 256, a, x, y, n);
}
