// Enough of CUDA and its runtime for a C++ compiler to build a whole program in a moment, so it
// includes little. tests/harness/on_cpu.cpp respells the launches, and fibers.cpp runs the threads.
// What a patch tells the compiler to assume is checked, and so are launch bounds.
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>

#define __NVCC__
#define CUDART_VERSION 13000
#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
#define __builtin_assume(fact) ((fact) ? (void)0 : cpu::fail("an assumption is false"))
#define __builtin_assume_aligned(pointer, bytes) \
  (__builtin_assume((size_t)(pointer) % (bytes) == 0), (void *)(pointer))
#define UNWATCHED __attribute__((no_sanitize("thread"), noinline))

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
struct float2 { float x, y; };
struct float3 { float x, y, z; };
struct float4 { float x, y, z, w; };
inline float3 make_float3(float x, float y, float z) { return {x, y, z}; }
inline dim3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

typedef int cudaError_t;
typedef void *cudaEvent_t, *cudaStream_t;
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };

namespace cpu {

[[noreturn]] inline void fail(const char *why) { puts(why), exit(1); }

inline cudaError_t error;
inline struct Allocation { char *begin, *end; } allocations[256], *last_allocation = allocations;
alignas(16) inline char dynamic_shared[48 << 10];

void run_grid(void (*thread)(void *), void *closure);
/// Each returns the sum of the threads' votes, or the word of a lane.
int barrier(int vote);
uint64_t meet_in_warp(unsigned mask, uint64_t word, int lane, bool orders_stores);
void fence();
int lane();

inline bool exceeds(unsigned bound, unsigned = 0) {
  const bool too_many = bound > 0 && blockDim.x * blockDim.y * blockDim.z > bound;
  if (too_many) error = 1;
  return too_many;
}

template <typename T> void show(const T &argument) {
  if constexpr (std::is_integral_v<T>) printf(" i%lld", (long long)argument);
  else if constexpr (std::is_floating_point_v<T>) printf(" f%.17g", (double)argument);
  else for (size_t i = 0; i < sizeof argument; ++i) printf(i ? "%02x" : " b%02x", ((unsigned char *)&argument)[i]);
}

struct launch {
  dim3 grid, block;
  size_t shared;
  launch(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = 0) : grid(grid), block(block), shared(shared) {}

  template <typename Kernel, typename... Arguments>
  void operator()(const char *name, Kernel call, Arguments... arguments) {
    if (getenv("SHOW_LAUNCHES")) {
      printf("launch %s %u %u %u %u %u %u %zu", name, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared);
      for (Allocation *one = allocations; one < last_allocation; ++one) printf(" a%zu+%td", (size_t)one->begin, one->end - one->begin);
      (show(arguments), ..., puts(""));
    }
    auto thread = [&] { call(arguments...); };
    gridDim = grid, blockDim = block;
    if (!grid.x || !grid.y || !grid.z || grid.y > 65535 || grid.z > 65535 || !block.x) error = 1;
    else if (!exceeds(1024)) run_grid([](void *own) { (*(decltype(thread) *)own)(); }, &thread);
  }
};

inline int start_of_allocation(void *start, int, size_t address) {
  for (auto *one = allocations; one < last_allocation; ++one)
    if (one->begin <= (char *)address && (char *)address < one->end) return *(char **)start = one->begin, 0;
  return 1;
}

template <typename T> T shuffle(unsigned mask, T value, int from) {
  uint64_t word = 0;
  memcpy(&word, &value, sizeof value);
  word = meet_in_warp(mask, word, from, false);
  memcpy(&value, &word, sizeof value);
  return value;
}

} // namespace cpu

inline void __syncthreads() { cpu::barrier(0); }
inline int __syncthreads_count(int holds) { return cpu::barrier(holds != 0); }
inline int __syncthreads_or(int holds) { return cpu::barrier(holds != 0) > 0; }
inline int __syncthreads_and(int holds) { return cpu::barrier(holds == 0) == 0; }
inline void __syncwarp(unsigned mask = ~0u) { cpu::meet_in_warp(mask, 0, cpu::lane(), true); }
inline void __threadfence() { cpu::fence(); }
template <typename T> T __shfl_sync(unsigned mask, T value, int from) { return cpu::shuffle(mask, value, from); }
template <typename T> T __shfl_xor_sync(unsigned mask, T value, int by) { return cpu::shuffle(mask, value, cpu::lane() ^ by); }
template <typename T> T __shfl_down_sync(unsigned mask, T value, int by) {
  return cpu::shuffle(mask, value, cpu::lane() + by < 32 ? cpu::lane() + by : cpu::lane());
}
#define ATOMIC(name, result) \
  template <typename T, typename V> UNWATCHED T name(T *at, V given) { const T old = *at, v = (T)given; return *at = (result), old; }
ATOMIC(atomicAdd, old + v) ATOMIC(atomicSub, old - v) ATOMIC(atomicMin, v < old ? v : old)
ATOMIC(atomicMax, v > old ? v : old) ATOMIC(atomicAnd, old & v) ATOMIC(atomicOr, old | v)
ATOMIC(atomicXor, old ^ v) ATOMIC(atomicExch, v) ATOMIC(atomicInc, old >= v ? 0 : old + 1)
template <typename T> UNWATCHED T atomicCAS(T *at, T expected, T v) { const T old = *at; return *at = old == expected ? v : old, old; }
#define BITS(name, To, From) inline To name(From from) { return __builtin_bit_cast(To, from); }
BITS(__float_as_int, int, float) BITS(__int_as_float, float, int) BITS(__float_as_uint, unsigned, float)
BITS(__uint_as_float, float, unsigned) BITS(__double_as_longlong, long long, double) BITS(__longlong_as_double, double, long long)
template <typename T> T __ldg(const T *at) { return *at; }
inline int __clz(unsigned word) { return word ? __builtin_clz(word) : 32; }
inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
template <typename A, typename B> auto min(A a, B b) { return b < a ? +b : +a; }
template <typename A, typename B> auto max(A a, B b) { return a < b ? +b : +a; }

template <typename T> cudaError_t cudaMalloc(T **pointer, size_t bytes) {
  char *begin = (char *)memset(aligned_alloc(256, (bytes + 511) / 256 * 256), 0, bytes);
  *cpu::last_allocation++ = {begin, begin + bytes};
  return *pointer = (T *)begin, 0;
}
inline cudaError_t cudaFree(void *) { return 0; }
inline cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, int) { return memcpy(to, from, bytes), 0; }
inline cudaError_t cudaMemset(void *to, int value, size_t bytes) { return memset(to, value, bytes), 0; }
inline cudaError_t cudaDeviceSynchronize() { return 0; }
inline cudaError_t cudaGetLastError() { const cudaError_t error = cpu::error; return cpu::error = 0, error; }
inline const char *cudaGetErrorName(cudaError_t error) { return error ? "failed" : "cudaSuccess"; }
inline cudaError_t cudaGetDriverEntryPointByVersion(const char *, void **function, int, int) {
  return *function = (void *)cpu::start_of_allocation, 0;
}
inline cudaError_t cudaEventCreate(cudaEvent_t *) { return 0; }
inline cudaError_t cudaEventRecord(cudaEvent_t) { return 0; }
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return 0; }
inline cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t, cudaEvent_t) { return *ms = 0, 0; }
