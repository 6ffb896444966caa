// Trees and strides whose threads cannot take other trips, or whose text is unusual.
// run: 5 300
// gets: wider_tree shuffle-trees
// gets: own_bound shuffle-trees
// gets: captured shuffle-trees
// gets: two_types shuffle-trees
// gets: braced shuffle-trees
// refuses: wider_atomic resize-grid
// refuses: wider_after_tree resize-grid
// refuses: by_default shuffle-trees
// never: wider_tree among 32 lanes
// never: own_bound among 32 lanes
// never: captured among 8 lanes
// never: braced of a row in each
// never: two_types of a row in each
#include "results.h"
#define T 128
#define EACH(i, n) for (int i = blockIdx.x * T + threadIdx.x; i < n; i += gridDim.x * T)

template <typename V> __device__ V block_sum(V value) {
  __shared__ V all[T];
  all[threadIdx.x] = value;
  for (unsigned s = T / 2; s > 0; s /= 2) {
    __syncthreads();
    if (threadIdx.x < s) all[threadIdx.x] += all[threadIdx.x + s];
  }
  __syncthreads();
  return all[0];
}

__global__ void wider_tree(const int *a, int n, unsigned long long *out) {
  unsigned sum = 0;
  for (int j = threadIdx.x; j < n; j += T) sum += a[blockIdx.x * n + j] << 23;
  const unsigned long long all = block_sum<unsigned long long>(sum);
  if (threadIdx.x == 0) out[blockIdx.x] = all;
}

__global__ void wider_atomic(const int *a, int n, unsigned long long *out) {
  unsigned sum = 0;
  EACH(i, n) sum += a[i] << 23;
  atomicAdd(out, (unsigned long long)sum);
}

__global__ void wider_after_tree(const int *a, int n, unsigned long long *out) {
  unsigned sum = 0;
  EACH(i, n) sum += a[i] << 23;
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(out, (unsigned long long)sum);
}

__device__ int lane_of(int thread = threadIdx.x) { return thread; }
__global__ void by_default(const int *a, int n, int *out) {
  int sum = 0;
  for (int j = lane_of(); j < n; j += T) sum += a[blockIdx.x * n + j];
  sum = block_sum(sum);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

__global__ void own_bound(const int *a, int n, int *out) {
  const int t = threadIdx.x;
  int sum = 0;
  for (int j = t; j < t + n; j += T) sum += a[j % n];
  sum = block_sum(sum);
  if (t == 0) out[blockIdx.x] = sum;
}

__global__ void captured(const int *a, int n, int *out) {
  __shared__ int mean;
  const auto centred = [=](int v) { return v - mean; };
  int sum = 0;
  for (int j = threadIdx.x; j < n; j += T) sum += a[blockIdx.x * n + j];
  sum = block_sum(sum);
  if (threadIdx.x == 0) mean = sum / n;
  __syncthreads();
  for (int j = threadIdx.x; j < n; j += T) out[blockIdx.x * n + j] = centred(a[blockIdx.x * n + j]);
}

__global__ void two_types(const int *a, int n, int *out) {
  const int *row = a + blockIdx.x * n;
  int sum = 0;
  for (int j = threadIdx.x; j < n; j += T) sum += ((const float *)row)[j] == 0;
  sum = block_sum(sum);
  for (int j = threadIdx.x; j < n; j += T) out[blockIdx.x * n + j] = (row[j] >> 1) + sum;
}

__global__ void braced(const int *a, int n, int *out) {
  const int t = threadIdx.x, *row = a + blockIdx.x * n;
  int sum = 0;
  for (int j{t}; j < n; j += T) sum += row[j];
  sum = block_sum(sum);
  for (int j{t}; j < n; j += T) out[blockIdx.x * n + j] = row[j] + sum;
}

int main(int argc, char **argv) {
  const int rows = arg(argc, argv, 1, 70), n = arg(argc, argv, 2, 100), all = rows * n;
  int *a = buffer<int>(all, 0, 255), *out = buffer<int>(all);
  unsigned long long *wide = buffer<unsigned long long>(rows);
  wider_tree<<<rows, T>>>(a, n, wide);
  wider_atomic<<<2, T>>>(a, all, wide);
  wider_after_tree<<<2, T>>>(a, all, wide);
  show("wider", wide, rows);
  by_default<<<rows, T>>>(a, n, out);
  show("by_default", out, rows);
  own_bound<<<rows, T>>>(a, n, out);
  show("own_bound", out, rows);
  captured<<<rows, T>>>(a, n, out);
  show("captured", out, all);
  two_types<<<rows, T>>>(a, n, out);
  show("two_types", out, all);
  braced<<<rows, T>>>(a, n, out);
  show("braced", out, all);
}
