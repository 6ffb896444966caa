// target: gfx90a
#include <hip/hip_runtime.h>

// follow "-munsafe-fp-atomics": flags => -munsafe-fp-atomics
__global__ void deposit(float *grid, int *counts, const int *cell, const float *charge) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&grid[cell[i]], charge[i]); // expect: cas-loop // clean: atomic-contention
  atomicAdd(&counts[cell[i]], 1);       // clean: cas-loop
  atomicAdd(counts, cell[i]);           // clean: atomic-contention
  atomicAdd(&counts[i % 4 + 8], cell[i]); // expect: atomic-contention
}

template <int N> __device__ __forceinline__ void outer_product(const float *a, float *c, int depth) {
  float sums[N][N] = {};
  for (int k = 0; k < depth; k++) {
    float u[N], v[N];
#pragma unroll
    for (int i = 0; i < N; i++) u[i] = a[(k * N + i) * 2048 + threadIdx.x], v[i] = a[(k * N + i) * 2048 + 1024 + threadIdx.x];
#pragma unroll
    for (int i = 0; i < N * N; i++) sums[i / N][i % N] += u[i / N] * v[i % N];
  }
#pragma unroll
  for (int i = 0; i < N * N; i++) c[i * 1024 + threadIdx.x] = sums[i / N][i % N];
}
// follow "`__launch_bounds__(128)`": void unbounded( => void __launch_bounds__(128) unbounded(
__global__ void unbounded(const float *a, float *c, int depth) { outer_product<12>(a, c, depth); } // expect: default-bounds
__global__ void large_blocks(const float *a, float *c, int depth) { outer_product<12>(a, c, depth + 1); } // clean: default-bounds
__global__ void __launch_bounds__(1024) meant(const float *a, float *c, int depth) { outer_product<12>(a, c, depth + 2); } // clean: default-bounds
__global__ void small(const float *a, float *c, int depth) { outer_product<4>(a, c, depth); } // clean: default-bounds
void run(const float *a, float *c) {
  unbounded<<<4, 64>>>(a, c, 1);
  unbounded<<<4, 128>>>(a, c, 1);
  large_blocks<<<4, 256>>>(a, c, 1);
  large_blocks<<<4, 1024>>>(a, c, 1);
}

__global__ void sinks(float *v, int n) {
  const float y = v[threadIdx.x] * 0.3; // expect: fp64-promotion
  if (threadIdx.x < n) v[threadIdx.x + 256] = y;
}

struct alignas(16) Pack { short e[8]; };
__global__ void overlapping(const Pack *in, Pack *out, const Pack *whole) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll
  for (int k = 0; k < 8; k++) out[i].e[k] = in[i].e[k] * 3; // expect: narrow-access
  out[i + 65536] = whole[i];                                // clean: narrow-access uncoalesced
}

__device__ int depth(const int2 *tree, int node) {
  return node < 0 ? 0 : 1 + max(depth(tree, tree[node].x), depth(tree, tree[node].y)); // expect: unbounded-stack
}
__device__ __attribute__((noinline)) void fill(int *to, const int *from) { // expect: not-inlined
  for (int k = 0; k < 8; k++) to[k] = from[k * 256];
}
__device__ int twice(int x) { return 2 * x; } // clean: not-inlined
__global__ void heights(const int2 *tree, int *out) {
  int lent[8]; // expect: stack-array
  fill(lent, out + threadIdx.x); // clean: unbounded-stack
  out[threadIdx.x] = twice(depth(tree, lent[0] + lent[7]));
}

__global__ void squares(float *v, int n) { // clean: spill
  assert(n > 0);
  v[threadIdx.x] = pow(v[threadIdx.x], n); // clean: fp64-promotion
}
