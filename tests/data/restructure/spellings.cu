// Pointers for counters, `#if`, helpers that the host calls too, and loops of swaps.
// run: 3 1
// run: 37 700
// run: 5 0
// build: -DWEIGHTED=0
// gets: walked spread
// gets: unequal spread
// gets: optional spread
// gets: by_helper spread
// gets: hashed host-division
// gets: bounds aggregate-atomics
// gets: by_sign aggregate-atomics
// gets: counted aggregate-atomics
// gets: any_block shuffle-trees
// gets: apply resize-grid
// refuses: ring spread
// refuses: for_device spread
// refuses: in_branch spread
// refuses: tries_once aggregate-atomics
// refuses: halves aggregate-atomics
// refuses: wraps aggregate-atomics
// refuses: winners aggregate-atomics
// refuses: by_typedef spread
// refuses: by_using spread
// refuses: packed host-division
// refuses: copied host-division
// refuses: by_constexpr host-division
#include "results.h"
#include <initializer_list>
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#ifndef WEIGHTED
#define WEIGHTED 1
#endif

__global__ void walked(const int *a, int rows, int n, int *out) {
  if (THREAD >= rows) return;
  const int *p = a + THREAD * n, *end = p + n;
  int odd = 0, sum = 0;
  while (p < end) {
    const int v = *p++;
    if (v % 5 == 0) continue;
    odd += v & 1, sum += v;
  }
  out[THREAD] = sum * 3 + odd;
}

__global__ void unequal(const int *a, int rows, int n, int *out) {
  if (THREAD >= rows) return;
  const int *row = a + THREAD * n, *best = row;
  int most = -1, sum = 0;
  for (const int *p = row; row + n != p; ++p)
    if (*p > most) most = *p, best = p;
  for (unsigned j = 0; j != n; j++) sum += row[j];
  out[THREAD] = sum + (best - row) * 1000;
}

__global__ void optional(const int *a, int first, int n, int *out) {
  int sum = 0;
  for (int j = first; j < n; ++j) {
    int v = a[blockIdx.x * n + j];
#if defined(UNWEIGHTED) /* is set by no
    build */ || WEIGHTED
    v *= j;
#else
    if (sum > 500) break;
#endif
    sum += v;
  }
  out[blockIdx.x] = sum;
}

__host__ __device__ int row_sum(const int *row, int n);
__global__ void by_helper(const int *a, int rows, int n, int *out) {
  if (THREAD < rows) out[THREAD] = row_sum(a + THREAD * n, n);
}
__host__ __device__ int row_sum(const int *row, int n) {
  int sum = 0;
  for (int j = 0; j < n; ++j) sum += row[j];
  return sum;
}

__host__ __device__ inline long long folded(long long x, long long by) { return x / by ^ x % by; }
__global__ void hashed(const int *a, int count, unsigned long long prime, long long small, long long *out) {
  if (THREAD >= count) return;
  const unsigned long long h = (a[THREAD] + 1) * 0x9e3779b97f4a7c15ull >> THREAD % 64;
  out[THREAD] = h % prime ^ h / prime ^ folded(THREAD % 7 ? h : 1ull << 63, small);
}

__device__ float swap_in_least(float *at, float value) {
  int old = *(int *)at, assumed;
  do {
    assumed = old;
    old = atomicCAS((int *)at, assumed, __float_as_int(fminf(value, __int_as_float(assumed))));
  } while (assumed != old);
  return __int_as_float(old);
}
__device__ void swap_in_most(float *at, float value) {
  int seen = __float_as_int(*at);
  while (value > __int_as_float(seen)) {
    const int old = seen;
    if ((seen = atomicCAS((int *)at, old, __float_as_int(value))) == old) break;
  }
}
__global__ void bounds(const float *x, int count, float *box) {
  if (THREAD >= count) return;
  const float v = x[THREAD];
  swap_in_least(box, v);
  swap_in_least(box + 1, -v);
  swap_in_most(box + 2, v);
}

__device__ float put_most(float *at, float v) {
  return v >= 0 ? __int_as_float(atomicMax((int *)at, __float_as_int(v)))
                : __uint_as_float(atomicMin((unsigned *)at, __float_as_uint(v)));
}
__global__ void by_sign(const float *x, int count, float *box) {
  if (THREAD >= count) return;
  const float v = x[THREAD];
  put_most(box, v);
  put_most(box + 1, v - 200);
}

__global__ void counted(const int *a, int count, unsigned *bins) {
  if (THREAD < count) atomicInc(bins + a[THREAD] % 4, 0xffffffff);
}

__global__ void any_block(const int *a, int n, int *out) {
  extern __shared__ int part[];
  int sum = 0;
  for (int j = threadIdx.x; j < n; j += blockDim.x) sum += a[blockIdx.x * n + j];
  part[threadIdx.x] = sum;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = part[0] + blockDim.x;
}

template <typename Body> __global__ void apply(int count, Body body) {
  for (int i = THREAD; i < count; i += gridDim.x * blockDim.x) body(i);
}
struct Doubling {
  int *values;
  __device__ void operator()(int i) const { values[i] = values[i] * 2 % 101; }
};

__global__ void ring(const int *a, unsigned from, unsigned to, int *out) {
  int sum = 0;
  for (unsigned j = from; j != to; ++j) sum += a[j % 2];
  out[THREAD] = sum;
}

__global__ void for_device(const int *a, int n, int *out) {
  int sum = 0;
  for (int j = 0; j < n; ++j) {
#if __CUDA_ARCH__ < 800
    if (sum > 500) break;
#endif
    sum += a[j];
  }
  out[THREAD] = sum;
}

__global__ void in_branch(const int *a, int n, int *out) {
  int sum = 0;
#if WEIGHTED
  for (int j = 0; j < n; ++j) sum += a[j] * j;
#endif
  out[THREAD] = sum;
}

__device__ void try_adding(float *at, float value) {
  int old = *(int *)at, assumed;
  do {
    assumed = old;
    old = atomicCAS((int *)at, assumed, __float_as_int(value + __int_as_float(assumed)));
  } while (assumed != old && value > __int_as_float(old));
}
__global__ void tries_once(const float *x, float *sum) { try_adding(sum + THREAD, x[0]); }

__device__ void swap_in_mean(float *at, float value) {
  int old = *(int *)at, assumed;
  do {
    assumed = old;
    old = atomicCAS((int *)at, assumed, __float_as_int(value + __int_as_float(assumed) / 2));
  } while (assumed != old);
}
__global__ void halves(const float *x, float *sum) { swap_in_mean(sum + THREAD, x[0]); }

__global__ void wraps(unsigned *bins) { atomicInc(bins, 9); }

__global__ void winners(const float *x, float *box, int *out) {
  out[THREAD] = swap_in_least(box + THREAD, x[0]) > x[0];
}

struct Add { __device__ int operator()(int a, int b) const { return a + b; } };
struct Mix { __device__ int operator()(int a, int b) const { return a / 2 + b; } };
namespace sums { __device__ inline int join(int a, int b) { return a + b; } }
namespace mixes { __device__ inline int join(int a, int b) { return a / 2 + b; } }
#if WEIGHTED
typedef Add Op;
using sums::join;
#else
typedef Mix Op;
using mixes::join;
#endif
__global__ void by_typedef(const int *a, int n, int *out) {
  int sum = 0;
  for (int j = 0; j < n; ++j) sum = Op()(sum, a[j]);
  out[THREAD] = sum;
}
__global__ void by_using(const int *a, int n, int *out) {
  int sum = 0;
  for (int j = 0; j < n; ++j) sum = join(sum, a[j]);
  out[THREAD] += sum;
}

struct Packed { unsigned low : 10, high : 22; };
__global__ void packed(const Packed *a, int by, int *out) { out[THREAD] += (a->low % by - 2000) / 2; }

__global__ void copied(const int *a, int by, int *out) {
  memcpy(&by, a, sizeof by);
  out[THREAD] += 1000 / (by + 1);
}

__host__ __device__ constexpr int groups(int count, int size) { return (count + size - 1) / size; }
static_assert(groups(5, 2) == 3, "");
__global__ void by_constexpr(int size, int *out) { out[THREAD] += groups(THREAD, size); }

int main(int argc, char **argv) {
  const int rows = arg(argc, argv, 1, 40), n = arg(argc, argv, 2, 300), count = rows * n, grid = count / 128 + 1;
  int *a = buffer<int>(count + 2, 0, 99), *out = buffer<int>(64 + rows), *values = buffer<int>(count, 0, 99);
  float *x = buffer<float>(count + 1, -90, 90), *box = buffer<float>(32, -500, 500);
  long long *wide = buffer<long long>(count);
  unsigned *bins = buffer<unsigned>(4);
  walked<<<2, 32>>>(a, rows, n, out);
  show("walked", out, rows);
  unequal<<<2, 32>>>(a, rows, n, out);
  show("unequal", out, rows);
  optional<<<rows, 1>>>(a, rows / 9, n, out);
  show("optional", out, rows);
  by_helper<<<2, 32>>>(a, rows, n, out);
  show("by_helper", out, rows);
  printf("host h%d %lld cudaSuccess\n", row_sum(&rows, 1), folded(rows, 3));
  for (const unsigned long long prime : {(1ull << 61) - 1, 1ull, 1ull << 32, 4294967311ull, 1000003ull, ~0ull}) {
    hashed<<<grid, 128>>>(a, count, prime, prime % 1021 + rows / 4, wide);
    show("hashed", wide, count);
  }
  bounds<<<grid, 128>>>(x, count, box);
  show("exactly", box, 3);
  by_sign<<<grid, 128>>>(x, count, box);
  show("exactly", box, 2);
  counted<<<grid, 128>>>(a, count, bins);
  show("counted", bins, 4);
  for (int threads = 256; threads > 0; threads = threads == 256 ? 48 : threads == 48 ? 16 : 0) {
    any_block<<<rows, threads, threads * sizeof(int)>>>(a, n, out);
    show("any_block", out, rows);
  }
  apply<<<2, 128>>>(count, Doubling{values});
  show("apply", values, count);
  ring<<<1, 32>>>(a, rows == 40 ? 0 : -30, 60, out);
  show("ring", out, 32);
  for_device<<<1, 32>>>(a, n, out);
  show("for_device", out, 32);
  in_branch<<<1, 32>>>(a, n, out);
  show("in_branch", out, 32);
  tries_once<<<1, 32>>>(x, box);
  halves<<<1, 32>>>(x, box);
  show("exactly", box, 32);
  wraps<<<grid, 128>>>(bins);
  show("wraps", bins, 1);
  by_typedef<<<1, 32>>>(a, n, out);
  by_using<<<1, 32>>>(a, n, out);
  packed<<<1, 32>>>((const Packed *)a, rows, out);
  copied<<<1, 32>>>(a, rows, out);
  by_constexpr<<<1, 32>>>(rows, out);
  show("others", out, 32);
  winners<<<1, 32>>>(x, box, out);
  show("winners", out, 32);
}
