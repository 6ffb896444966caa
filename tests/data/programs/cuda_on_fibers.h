// Enough of CUDA and its runtime for a C++ compiler to build a whole program in a moment, so it
// includes little. tests/harness/on_cpu.cpp respells the launches. A block's threads take turns at barriers.
// What a patch tells the compiler to assume is checked, and so are launch bounds.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <type_traits>
#include <ucontext.h>

#define __NVCC__
#define CUDART_VERSION 13000
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...)
#define __builtin_assume(fact) ((fact) ? (void)0 : cpu::fail("an assumption is false"))
#define __builtin_assume_aligned(pointer, bytes) \
  (__builtin_assume((size_t)(pointer) % (bytes) == 0), (void *)(pointer))

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
struct float2 { float x, y; };
struct float4 { float x, y, z, w; };
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

typedef int cudaError_t;
typedef void *cudaEvent_t, *cudaStream_t;
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };

namespace cpu {

[[noreturn]] inline void fail(const char *why) { puts(why), exit(1); }

struct Fiber { ucontext_t context; bool ended; char stack[1 << 15]; };
inline Fiber fibers[1024], *running;
inline ucontext_t scheduler;
inline void (*kernel)(void *);
inline void *closure;
inline cudaError_t error;
inline struct { char *begin, *end; } allocations[256], *last_allocation = allocations;

inline bool exceeds(unsigned bound, unsigned = 0) {
  const bool too_many = bound > 0 && blockDim.x * blockDim.y * blockDim.z > bound;
  return error |= too_many, too_many;
}

inline void run_block(unsigned count) {
  for (Fiber *fiber = fibers; fiber < fibers + count; ++fiber) {
    getcontext(&fiber->context);
    fiber->context.uc_stack = {fiber->stack, 0, sizeof fiber->stack};
    fiber->context.uc_link = &scheduler;
    fiber->ended = false;
    makecontext(&fiber->context, [] { kernel(closure), running->ended = true; }, 0);
  }
  for (bool more = true; more;) {
    more = false;
    for (unsigned t = 0; t < count; ++t) {
      threadIdx = {t % blockDim.x, t / blockDim.x % blockDim.y, t / blockDim.x / blockDim.y};
      running = &fibers[t];
      if (!running->ended) swapcontext(&scheduler, &running->context), more = true;
    }
  }
}

struct launch {
  dim3 grid, block;
  launch(dim3 grid, dim3 block, size_t = 0, cudaStream_t = 0) : grid(grid), block(block) {}

  template <typename Kernel, typename... Arguments> void operator()(Kernel call, Arguments... arguments) {
    auto thread = [&] { call(arguments...); };
    closure = &thread;
    kernel = [](void *own) { (*(decltype(thread) *)own)(); };
    gridDim = grid, blockDim = block;
    for (unsigned b = 0; !exceeds(1024) && b < grid.x * grid.y * grid.z; ++b) {
      blockIdx = {b % grid.x, b / grid.x % grid.y, b / grid.x / grid.y};
      run_block(block.x * block.y * block.z);
    }
  }
};

inline int start_of_allocation(void *start, int, size_t address) {
  for (auto *one = allocations; one < last_allocation; ++one)
    if (one->begin <= (char *)address && (char *)address < one->end) return *(char **)start = one->begin, 0;
  return 1;
}

} // namespace cpu

inline void __syncthreads() { swapcontext(&cpu::running->context, &cpu::scheduler); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
template <typename A, typename B> auto min(A a, B b) { return b < a ? +b : +a; }
template <typename A, typename B> auto max(A a, B b) { return a < b ? +b : +a; }

template <typename T> cudaError_t cudaMalloc(T **pointer, size_t bytes) {
  char *begin = (char *)memset(aligned_alloc(256, bytes + 256), 0, bytes);
  *cpu::last_allocation++ = {begin, begin + bytes};
  return *pointer = (T *)begin, 0;
}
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
