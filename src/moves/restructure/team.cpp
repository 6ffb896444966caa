#include "moves/restructure/team.h"

namespace spillway {
namespace {

constexpr const char *team_text =
    R"(// `Size` threads of a block that share one piece of work. They lie `Apart` threads apart: 1, or 32 and more.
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
)";

constexpr const char *lone_team_text = R"(// A team of one, which the host can have too.
struct Alone {
  static constexpr int size = 1, in_block = 1;
  static __host__ __device__ int lane() { return 0; }
  static __host__ __device__ bool leads() { return true; }
  static __host__ __device__ void sync() {}
  template <typename T> static __host__ __device__ T exchange(T value, int) { return value; }
};
)";

constexpr const char *grid_team_text =
    R"(// A team of `Blocks` blocks, which hand their values to the one that ends last. They go through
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
)";

constexpr const char *row_team_text =
    R"(// A team in place of a block. Several small ones share a block of `Threads`.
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
)";

} // namespace

void define_team(Restructuring &kernel) { kernel.define("SPILLWAY_TEAM", team_text); }

void define_lone_team(Restructuring &kernel) { kernel.define("SPILLWAY_ALONE", lone_team_text); }

void define_grid_team(Restructuring &kernel) {
  define_team(kernel);
  kernel.define("SPILLWAY_GRID_TEAM", grid_team_text);
}

void define_row_team(Restructuring &kernel) {
  define_team(kernel);
  kernel.define("SPILLWAY_ROW_TEAM", row_team_text);
}

bool is_team_method(const clang::FunctionDecl &function) {
  const auto *record = llvm::dyn_cast<clang::RecordDecl>(function.getDeclContext());
  return record != nullptr && (record->getName() == "ThreadTeam" || record->getName() == "RowTeam");
}

int64_t most_blocks_for_grid_teams(int64_t apart) { return apart < 64 ? 2048 : (1 << 17) / apart; }

std::string combination_text(const Fold &fold, bool is_floating, const std::string &a,
                             const std::string &b) {
  const bool is_least = fold.kind == Fold::minimum;
  if (fold.kind == Fold::flag) return fmt::format("{0} == {2} ? {0} : {1}", a, b, fold.raised);
  if (is_least || fold.kind == Fold::maximum)
    return is_floating ? fmt::format("{}({}, {})", is_least ? "fmin" : "fmax", a, b)
                       : fmt::format("{1} {2} {0} ? {1} : {0}", a, b, is_least ? '<' : '>');
  static const std::map<Fold::Kind, char> signs{{Fold::sum, '+'},
                                                {Fold::product, '*'},
                                                {Fold::bit_and, '&'},
                                                {Fold::bit_or, '|'},
                                                {Fold::bit_xor, '^'}};
  return fmt::format("{} {} {}", a, signs.at(fold.kind), b);
}

} // namespace spillway
