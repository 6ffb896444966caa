// Trees that may become shuffles, beside some that look alike.
// run: 37 211
// run: 1 5
// run: 6 1000
// run: 9 0
// build: -DTHREADS=64
// gets: row_sum shuffle-trees
// gets: row_range shuffle-trees
// gets: normalised shuffle-trees
// gets: interleaved shuffle-trees
// gets: by_warps shuffle-trees
// gets: one_each shuffle-trees
// gets: total resize-grid shuffle-trees
// refuses: scan shuffle-trees
// refuses: half_sums shuffle-trees
// refuses: weighted shuffle-trees
// refuses: difference shuffle-trees
#include "results.h"
#ifndef THREADS
#define THREADS 128
#endif

__global__ void row_sum(const int *a, int n, int *out) {
  __shared__ int part[THREADS];
  int sum = 0;
  for (int j = threadIdx.x; j < n; j += blockDim.x) sum += a[blockIdx.x * n + j];
  part[threadIdx.x] = sum;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half >>= 1) {
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = part[0];
}

__global__ void row_range(const float *a, int n, float *out) {
  __shared__ float low[THREADS], high[THREADS];
  const int t = threadIdx.x;
  const float *row = a + (size_t)blockIdx.x * n;
  float least = 99, most = -99;
  for (int j = t; j < n; j += THREADS) least = fminf(least, row[j]), most = fmaxf(most, row[j]);
  low[t] = least, high[t] = most;
  for (int step = THREADS / 2; step; step /= 2) {
    __syncthreads();
    if (t < step) low[t] = fminf(low[t], low[t + step]), high[t] = fmaxf(high[t], high[t + step]);
  }
  if (!t) out[blockIdx.x] = high[0] - low[0];
}

template <typename T> __device__ T block_sum(T value) {
  __shared__ T all[THREADS];
  all[threadIdx.x] = value;
  __syncthreads();
  for (unsigned s = THREADS / 2; s > 0; s /= 2) {
    if (threadIdx.x < s) all[threadIdx.x] += all[threadIdx.x + s];
    __syncthreads();
  }
  const T sum = all[0];
  __syncthreads();
  return sum;
}
template <typename T> __global__ void normalised(const T *a, int n, T *out) {
  const T *row = a + blockIdx.x * n;
  T sum = 0;
  for (int j = threadIdx.x; j < n; j += blockDim.x) sum += row[j] * row[j];
  sum = block_sum(sum);
  for (int j = threadIdx.x; j < n; j += blockDim.x) out[blockIdx.x * n + j] = row[j] / (1 + sum);
}

__global__ void interleaved(const int *a, int n, unsigned *out) {
  extern __shared__ unsigned bits[];
  const unsigned t = threadIdx.x;
  bits[t] = 0;
  for (int j = t; j < n; j += blockDim.x) bits[t] ^= a[blockIdx.x * n + j] << j % 23;
  __syncthreads();
  for (unsigned s = 1; s < blockDim.x; s *= 2) {
    if (t % (2 * s) == 0) bits[t] ^= bits[t + s];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = bits[0];
}

__device__ int sum_of_warps(int sum) {
  __shared__ int warps[32];
  for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x < 32) {
    sum = threadIdx.x < blockDim.x / 32 ? warps[threadIdx.x] : 0;
    for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
  }
  return sum;
}
__global__ void by_warps(const int *a, int n, int *out) {
  int sum = 0;
  for (int j = threadIdx.x; j < n; j += blockDim.x) sum += a[blockIdx.x * n + j] * j;
  sum = sum_of_warps(sum);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

__global__ void one_each(const int *a, int n, int *out) {
  __shared__ int top[THREADS];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  top[threadIdx.x] = i < n ? a[i] * i : -1;
  __syncthreads();
  for (int s = THREADS / 2; s > 0; s >>= 1) {
    if (threadIdx.x < s) top[threadIdx.x] = max(top[threadIdx.x], top[threadIdx.x + s]);
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = top[0];
}

__global__ void total(const int *a, int n, int *out) {
  int sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += a[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}

__global__ void scan(const int *a, int n, int *out) {
  __shared__ int part[THREADS];
  const int t = threadIdx.x, i = blockIdx.x * THREADS + t;
  part[t] = i < n ? a[i] : 0;
  for (int s = 1; s < THREADS; s *= 2) {
    __syncthreads();
    const int before = t >= s ? part[t - s] : 0;
    __syncthreads();
    part[t] += before;
  }
  if (i < n) out[i] = part[t];
}

__global__ void half_sums(const int *a, int n, int *out) {
  __shared__ int part[THREADS];
  int sum = 0;
  for (int j = threadIdx.x; j < n; j += blockDim.x) sum += a[blockIdx.x * n + j];
  part[threadIdx.x] = sum;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half >>= 1) {
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = part[0] - 2 * part[1];
}

__global__ void weighted(const int *a, int n, int *out) {
  __shared__ int part[THREADS];
  part[threadIdx.x] = threadIdx.x < n ? a[blockIdx.x * n + threadIdx.x] : 0;
  __syncthreads();
  for (int half = THREADS / 2; half > 0; half >>= 1) {
    if (threadIdx.x < half) part[threadIdx.x] += 2 * part[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = part[0];
}

__global__ void difference(const int *a, int n, int *out) {
  __shared__ int part[THREADS];
  part[threadIdx.x] = threadIdx.x < n ? a[blockIdx.x * n + threadIdx.x] : 0;
  __syncthreads();
  for (int half = THREADS / 2; half > 0; half >>= 1) {
    if (threadIdx.x < half) part[threadIdx.x] -= part[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = part[0];
}

int main(int argc, char **argv) {
  const int rows = arg(argc, argv, 1, 70), n = arg(argc, argv, 2, 150), all = rows * n;
  const int blocks = all / THREADS + 1;
  int *ints = buffer<int>(all, 0, 99), *out = buffer<int>(all + rows + blocks);
  float *floats = buffer<float>(all, -9, 9), *result = buffer<float>(all + rows);
  unsigned *words = buffer<unsigned>(rows);
  row_sum<<<rows, THREADS>>>(ints, n, out);
  show("row_sum", out, rows);
  row_range<<<rows, THREADS>>>(floats, n, result);
  show("row_range", result, rows);
  normalised<float><<<rows, THREADS>>>(floats, n, result);
  show("normalised", result, all);
  interleaved<<<rows, THREADS, THREADS * sizeof(unsigned)>>>(ints, n, words);
  show("interleaved", words, rows);
  by_warps<<<rows, THREADS>>>(ints, n, out);
  show("by_warps", out, rows);
  one_each<<<blocks, THREADS>>>(ints, all, out);
  show("one_each", out, blocks);
  total<<<2, THREADS>>>(ints, all, out);
  show("total", out, 1);
  half_sums<<<rows, THREADS>>>(ints, n, out);
  show("half_sums", out, rows);
  weighted<<<rows, THREADS>>>(ints, n, out);
  show("weighted", out, rows);
  difference<<<rows, THREADS>>>(ints, n, out);
  show("difference", out, rows);
  scan<<<blocks, THREADS>>>(ints, all, out);
  show("scan", out, all);
}
