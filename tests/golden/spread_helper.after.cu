// share the loop at line 7 among 32 lanes
// launched as 64 x 128 with 512
#ifndef SPILLWAY_ALONE
#define SPILLWAY_ALONE
namespace spillway {
// A team of one, which the host can have too.
struct Alone {
  static constexpr int size = 1, in_block = 1;
  static __host__ __device__ int lane() { return 0; }
  static __host__ __device__ bool leads() { return true; }
  static __host__ __device__ void sync() {}
  template <typename T> static __host__ __device__ T exchange(T value, int) { return value; }
};
}
#endif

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

#define COUNT_ZEROS 1

template <typename Team = spillway::Alone>
__host__ __device__ inline int weight_of(const int *row, int n, Team = Team()) {
  int sum = 0;
  for (const int *p = row + Team::lane(); p < row + n; p += Team::size) {
#if COUNT_ZEROS
    sum += *p == 0;
#endif
    sum += *p;
  }
  for (int step = 1; step < Team::in_block; step *= 2) sum += Team::exchange(sum, step);
  return sum;
}

template <bool Tuned>
static __device__ __forceinline__ void row_weights_body(dim3 threadIdx, dim3 blockIdx, const int *a,
    int n, int *out) {
  typedef spillway::ThreadTeam<Tuned ? 32 : 1> Team;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const auto found = weight_of(a + i * n, n, Team());
  if (Team::leads()) out[i] = found;
}

__global__ void row_weights(const int *a, int n, int *out) {
  row_weights_body<false>(threadIdx, blockIdx, a, n, out);
}

#if COUNT_ZEROS
// Faster, with 32 threads for each old one. `launch_row_weights` chooses.
__global__ void row_weights_tuned(const int *a, int n, int *out) {
  const unsigned thread = blockIdx.x * 4 + threadIdx.x / 32;
  row_weights_body<true>(dim3(thread % 128, 0, 0), dim3(thread / 128, 0, 0), a, n, out);
}
#endif

inline void launch_row_weights(dim3 grid, dim3 block, const int *a, int n, int *out) {
#if COUNT_ZEROS
  if (block.x == 128 && block.y == 1 && block.z == 1 && (long long)n * 4 >= 256 &&
      grid.x < (1 << 23) && grid.y * grid.z == 1) {
    row_weights_tuned<<<grid.x * 32, 128>>>(a, n, out);
    return;
  }
#endif
  row_weights<<<grid, block>>>(a, n, out);
}

void weigh_rows(const int *a, int rows, int n, int *out) { launch_row_weights(rows / 128, 128, a, n, out); }
int weigh_on_host(const int *row, int n) { return weight_of(row, n); }
