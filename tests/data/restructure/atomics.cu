// Atomics that may wait, and grids that may change, beside some that look alike.
// run: 1 1
// run: 4099 3000
// run: 777 17 1
// gets: histogram aggregate-atomics
// gets: extremes aggregate-atomics
// gets: by_key aggregate-atomics
// gets: in_helper aggregate-atomics
// gets: strided resize-grid
// gets: tiny fewer-blocks
// refuses: tickets aggregate-atomics
// refuses: rereads aggregate-atomics
// refuses: mixed aggregate-atomics
// refuses: partial_sums resize-grid
// refuses: seeded resize-grid
// refuses: returns_early fewer-blocks
#include "results.h"
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void histogram(const int *key, int n, int bins, unsigned *count) {
  const int i = THREAD;
  if (i >= n) return;
  atomicAdd(&count[key[i] % bins], 1);
}

__global__ void extremes(const int *key, int n, int *found) {
  const int i = THREAD;
  if (i < n && key[i] % 3 == 1) {
    atomicMin(found, key[i] + 7);
    atomicMax(found + 1, -key[i]);
    atomicAdd(&found[2], 1);
  }
}

__global__ void by_key(const int *key, const float *value, int n, int bins, float *sum) {
  for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) atomicAdd(sum + key[i] % bins, value[i]);
}

__device__ void note(unsigned long long *totals, int key) {
  if (key > 10) atomicAdd(totals + key % 2, (unsigned long long)key << 30);
}
__global__ void in_helper(const int *key, int n, unsigned long long *totals) {
  if (THREAD < n) note(totals, key[THREAD]);
}

__global__ void strided(const int *key, long n, int *out) {
  const long stride = (long)blockDim.x * gridDim.x;
  for (long i = THREAD; i < n; i += stride) out[i] += key[i] * 3;
}

__global__ void tiny(int n, int *out) {
  const int i = THREAD;
  if (i % 64 == 0 && i / 64 < n) out[i / 64] += blockIdx.x + gridDim.x;
}

__global__ void tickets(const int *key, int n, int *count, int *out) {
  const int i = THREAD;
  if (i < n && key[i] % 2) out[atomicAdd(count, 1)] = 1;
}

__global__ void rereads(const int *key, int n, int *out) {
  const int i = THREAD;
  if (i >= n) return;
  atomicAdd(&out[i], key[i]);
  out[i] *= 2;
}

__global__ void mixed(const int *key, int n, int *out) {
  const int i = THREAD;
  if (i >= n) return;
  atomicAdd(&out[i], key[i]);
  atomicMin(&out[i], 500);
}

__global__ void partial_sums(const int *key, int n, int *out) {
  int sum = 0;
  for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) sum += key[i];
  out[THREAD] = sum;
}

__global__ void seeded(int n, int *out) {
  unsigned state = THREAD;
  for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) out[i] = (state = state * 69069 + 1) >> 20;
}

__global__ void returns_early(int n, int *out) {
  __shared__ int first;
  const int i = THREAD;
  if (i >= n) return;
  if (threadIdx.x == 0) first = out[i];
  __syncthreads();
  out[i] += first;
}

int main(int argc, char **argv) {
  const int n = arg(argc, argv, 1, 13000), bins = arg(argc, argv, 2, 100), grid = (n + 127) / 128;
  const bool overlaps = arg(argc, argv, 3, 0);
  int *key = buffer<int>(n, 0, 9999), *out = buffer<int>(n + 256), *found = buffer<int>(3, 50, 99);
  unsigned *count = buffer<unsigned>(bins, 0, 5);
  float *value = buffer<float>(n, 1, 9), *sum = buffer<float>(bins, 1, 2);
  unsigned long long *totals = buffer<unsigned long long>(2);
  if (overlaps) { // one thread, which counts into its own input
    by_key<<<1, 1>>>(key, value, n, bins, value);
    show("exactly", value, n);
  }
  histogram<<<grid, 128>>>(key, n, bins, count);
  show("histogram", count, bins);
  extremes<<<grid, 128>>>(key, n, found);
  show("extremes", found, 3);
  by_key<<<3, 96>>>(key, value, n, bins, sum);
  show("by_key", sum, bins);
  in_helper<<<grid, 128>>>(key, n, totals);
  show("in_helper", totals, 2);
  strided<<<2, 128>>>(key, n, out);
  show("strided", out, n);
  tiny<<<n / 48 + 1, 256>>>(n, out);
  show("tiny", out, n);
  tickets<<<grid, 128>>>(key, n, found, out);
  show("tickets", found, 1);
  rereads<<<grid, 128>>>(key, n, out);
  show("rereads", out, n);
  mixed<<<grid, 128>>>(key, n, out);
  show("mixed", out, n);
  partial_sums<<<2, 128>>>(key, n, out);
  show("partial_sums", out, 256);
  returns_early<<<n / 48 + 1, 256>>>(n, out);
  show("returns_early", out, n);
  seeded<<<2, 128>>>(n, out);
  show("seeded", out, n);
}
