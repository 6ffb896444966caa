// flags: -rdc=true
#include <cstdio>
// follow "into a loop": return node < 0 ? 0 : 1 + max(depth(tree, tree[node].x), depth(tree, tree[node].y)); => int d = 0; for (; node >= 0; node = tree[node].x) d++; return d;
__device__ int depth(const int2 *tree, int node) {
  return node < 0 ? 0 : 1 + max(depth(tree, tree[node].x), depth(tree, tree[node].y)); // expect: unbounded-stack
}
__global__ void heights(const int2 *tree, int *out) { out[threadIdx.x] = depth(tree, threadIdx.x); } // clean: unlinked-call

__device__ int gcd(int a, int b) { return b == 0 ? a : gcd(b, a % b); } // clean: unbounded-stack
__global__ void tail_calls(int *v) { v[threadIdx.x] = gcd(v[threadIdx.x], v[256]); }

// follow "define the function": series(const double *x, int rows); => series(const double *x, int rows) { return x[rows]; }
__device__ double series(const double *x, int rows);
__global__ void evaluate(const double *x, double *out, int rows) {
  out[threadIdx.x] = series(x + threadIdx.x, rows); // expect: unlinked-call // clean: unbounded-stack
  printf("%d\n", rows);                             // clean: unlinked-call not-inlined
}

// follow "fixed size": float *room = (float *)alloca(n * sizeof(float)); => float room[64];
__global__ void sized_late(float *v, int n) {
  float *room = (float *)alloca(n * sizeof(float)); // expect: unbounded-stack
  for (int i = 0; i < n; i++) room[i] = v[i];
  v[threadIdx.x] = room[threadIdx.x % 64];
}
