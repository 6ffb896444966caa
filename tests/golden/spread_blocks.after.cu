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

#ifndef SPILLWAY_GRID_TEAM
#define SPILLWAY_GRID_TEAM
namespace spillway {
// A team of `Blocks` blocks, which hand their values to the one that ends last. They go through
// static memory, so its kernels must run one at a time, as they do in the default stream.
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
constexpr bool has_one_default_stream = false;
#else
constexpr bool has_one_default_stream = true;
#endif
template <int Size, int Apart, int Blocks, int Slots> struct GridTeam : ThreadTeam<Size, Apart> {
  static constexpr int size = Size * Blocks, blocks = Blocks;
  static constexpr int room = Blocks == 1 ? 1 : Apart < 64 ? 2048 * Apart : 1 << 17;
  static __device__ int lane() { return ThreadTeam<Size, Apart>::lane() + blockIdx.x % Blocks * Size; }
  template <typename T> static __device__ T *cell(int slot, int block) {
    static __align__(8) char cells[Slots][room][sizeof(T)];
    return (T *)cells[slot][(blockIdx.x / Blocks * Blocks + block) * Apart + threadIdx.x % Apart];
  }
  template <typename T> static __device__ void post(int slot, T value) {
    if (GridTeam::leads()) *cell<T>(slot, blockIdx.x % Blocks) = value;
  }
  template <typename T> static __device__ T posted(int slot, T, int block) { return *cell<T>(slot, block); }
  static __device__ bool ends_last() {
    static unsigned ended[room / Apart / Blocks + 1];
    __shared__ unsigned counts; // one of the threads that are left
    atomicExch(&counts, threadIdx.x);
    __threadfence();
    __syncthreads();
    const bool is_last = __syncthreads_or(
        counts == threadIdx.x && atomicAdd(&ended[blockIdx.x / Blocks], 1u) % Blocks == Blocks - 1);
    __threadfence();
    return is_last;
  }
};
}
#endif

// share the loop at line 5 among 65536 lanes in 256 blocks
// launched as 1 x 1 with 10000000
template <bool Tuned>
static __device__ __forceinline__ void peak_body(const int *v, int *out, int n) {
  typedef spillway::GridTeam<Tuned ? 256 : 1, 1, Tuned ? 256 : 1, 1> Team;
  int most = 0;
  for (int j = Team::lane(); j < n; j += Team::size) most = max(most, v[j]);
  for (int step = 1; step < Team::in_block; step *= 2) {
    const auto other_most = Team::exchange(most, step);
    most = other_most > most ? other_most : most;
  }
  if (Tuned) {
    Team::post(0, most);
    if (!Team::ends_last()) return;
    most = Team::posted(0, most, 0);
    #pragma unroll 16
    for (int block = 1; block < Team::blocks; ++block) {
      const auto other_most = Team::posted(0, most, block);
      most = other_most > most ? other_most : most;
    }
  }
  if (!Team::leads()) return;
  *out = most;
}

__global__ void peak(const int *v, int *out, int n) { peak_body<false>(v, out, n); }

// Faster, with 65536 threads for each old one. `launch_peak` chooses.
__global__ void peak_tuned(const int *v, int *out, int n) { peak_body<true>(v, out, n); }

inline void launch_peak(dim3 grid, dim3 block, const int *v, int *out, int n) {
  if (spillway::has_one_default_stream && block.x == 1 && block.y == 1 && block.z == 1 &&
      n < (1 << 30) && n >= (1 << 17) && grid.x < 9 && grid.y * grid.z == 1)
    peak_tuned<<<grid.x * 256, 256>>>(v, out, n);
  else peak<<<grid, block>>>(v, out, n);
}

void run_peak(const int *v, int *out, int n) { launch_peak(1, 1, v, out, n); }
