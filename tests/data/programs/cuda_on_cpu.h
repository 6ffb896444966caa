// Enough of CUDA for a C++ compiler to build a small program, kernels and all, with its sanitizers.
// `k<<<grid, block>>>(...)` must first be respelled as `k->*launch(grid, block)(...)`.
// Each thread of a block is a thread of the host, and blocks run one after another.
#include <atomic>
#include <barrier>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>
#include <thread>
#include <tuple>
#include <vector>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
struct float2 { float x, y; };

inline thread_local dim3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;
inline std::barrier<> *block_barrier;

inline void __syncthreads() { block_barrier->arrive_and_wait(); }
inline int atomicAdd(int *to, int value) { return std::atomic_ref(*to).fetch_add(value); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
inline float2 make_float2(float x, float y) { return {x, y}; }

inline int min(int a, int b) { return a < b ? a : b; }

enum cudaError_t { cudaSuccess };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
typedef struct Stream *cudaStream_t;
typedef struct Event *cudaEvent_t;

// By their ends. They last as long as the program.
inline std::map<size_t, void *> &allocations = *new std::map<size_t, void *>;
template <typename T> void cudaMalloc(T **to, size_t bytes) {
  *to = (T *)calloc(bytes, 1);
  allocations[(size_t)*to + bytes] = *to;
}
inline void cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind) { memcpy(to, from, bytes); }
inline void cudaMemset(void *to, int value, size_t bytes) { memset(to, value, bytes); }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline const char *cudaGetErrorName(cudaError_t) { return "cudaSuccess"; }
void cudaEventCreate(cudaEvent_t *), cudaEventRecord(cudaEvent_t), cudaEventSynchronize(cudaEvent_t);
void cudaEventElapsedTime(float *, cudaEvent_t, cudaEvent_t);

// All that the driver is asked for is the start of a pointer's allocation.
#define CUDART_VERSION 13000
inline int cudaGetDriverEntryPointByVersion(const char *, void **function, int, int) {
  *function = (void *)+[](void *start, int, size_t pointer) {
    const auto found = allocations.upper_bound(pointer);
    if (found == allocations.end() || (size_t)found->second > pointer) return 1;
    *(size_t *)start = (size_t)found->second;
    return 0;
  };
  return 0;
}

struct launch {
  launch(dim3 grid, dim3 block, size_t = 0, cudaStream_t = nullptr) { gridDim = grid, blockDim = block; }
  template <typename... Arguments> auto operator()(Arguments... arguments) const { return std::tuple(arguments...); }
};

template <typename... Parameters, typename... Arguments>
void operator->*(void (*kernel)(Parameters...), std::tuple<Arguments...> given) {
  const std::tuple<Parameters...> arguments(given);
  const unsigned count = blockDim.x * blockDim.y, blocks = gridDim.x * gridDim.y;
  printf("launch %u\n", count);
  std::vector<std::optional<std::barrier<>>> barriers(blocks);
  for (auto &barrier : barriers) barrier.emplace(count);
  unsigned block = 0;
  std::barrier next_block(count, [&]() noexcept { block_barrier = &*barriers[block++]; });
  std::vector<std::jthread> threads;
  for (unsigned t = 0; t < count; t++)
    threads.emplace_back([&, t] {
      threadIdx = {t % blockDim.x, t / blockDim.x, 0};
      for (unsigned b = 0; b < blocks; b++) {
        next_block.arrive_and_wait();
        blockIdx = {b % gridDim.x, b / gridDim.x, 0};
        std::apply(kernel, arguments);
        block_barrier->arrive_and_drop();
      }
    });
}
