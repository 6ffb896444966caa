// Other lanes, divisions, narrower indices and tiles, beside some that look alike.
// run: 1 1
// run: 37 211
// run: 129 3
// run: 50 64 -7
// gets: down_columns remap
// gets: flat_columns remap host-division
// gets: signed_parts host-division
// gets: by_shape host-division
// gets: wide narrow-indices
// gets: all_pairs stage
// only: ragged_product stage
// refuses: along_rows remap
// refuses: in_tiles remap
// refuses: by_data host-division
// refuses: hashed narrow-indices
// refuses: in_place stage
// refuses: some_skip stage
#include "results.h"
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREAD_Y (blockIdx.y * blockDim.y + threadIdx.y)

__global__ void down_columns(const int *a, int rows, int n, int *out) {
  const int i = THREAD, j = THREAD_Y;
  if (i < rows && j < n) out[i * n + j] = a[i * n + j] + (j ? a[i * n + j - 1] : threadIdx.x + gridDim.y);
}

__global__ void flat_columns(const int *a, int rows, int n, int *out) {
  const int t = THREAD;
  if (t >= rows * n) return;
  const int i = t % rows, j = t / rows;
  out[i * n + j] += a[i * n + j] * blockIdx.x;
}

__global__ void signed_parts(const int *a, int count, int by, int *out) {
  const int i = THREAD;
  if (i >= count) return;
  long long big = (long long)a[i] * a[i] * a[i] * (i % 2 ? -1 : 1);
  int small = i % 5 ? 500 - a[i] : INT_MIN;
  big %= by, small /= by;
  out[i] = big + small / 2 + (unsigned)-a[i] / by % 9;
}

struct Shape { int sides[3], rank; };
__device__ int checksum(int index, const Shape &shape) {
  int sum = 0;
  for (int d = 0; d < shape.rank; ++d) sum = sum * 7 + index % shape.sides[d], index /= shape.sides[d];
  return sum;
}
__global__ void by_shape(Shape shape, int count, int *out) {
  if (THREAD < count) out[THREAD] = checksum(THREAD, shape);
}

__global__ void wide(const int *a, size_t rows, size_t n, long shift, int *out) {
  const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * n) return;
  const size_t row = i / n, column = i % n;
  const long moved = (long)column + shift;
  out[column * rows + row] = moved >= 0 && moved < (long)n ? a[row * n + moved] : -1;
}

__global__ void all_pairs(const float *x, int n, float *out) {
  const int i = THREAD;
  if (i >= n) return;
  float level = 0;
  for (int j = 0; j < n; ++j) level = level / 2 + fabsf(x[i] - x[j]);
  out[i] = level;
}

__global__ void ragged_product(const int *a, int rows, int n, int *out) {
  const int x = THREAD, y = THREAD_Y;
  if (x >= n || y >= rows || (x + y) % 3 == 0) return;
  int level = 0;
  for (int k = 0; k < rows; ++k) level = level / 2 + a[k * n + x] - a[k] + a[y + k * (n - 1)];
  out[y * n + x] = level;
}

__global__ void along_rows(const int *a, int rows, int n, int *out) {
  const int j = THREAD, i = THREAD_Y;
  if (i < rows && j < n) out[i * n + j] = a[i * n + j] + 1;
}

__global__ void in_tiles(const int *a, int rows, int n, int *out) {
  __shared__ int tile[16][16];
  const int i = THREAD, j = THREAD_Y;
  tile[threadIdx.x][threadIdx.y] = i < rows && j < n ? a[i * n + j] : 0;
  __syncthreads();
  if (i < rows && j < n) out[i * n + j] = tile[threadIdx.y][threadIdx.x];
}

__global__ void by_data(const int *a, int count, int *out) {
  const int i = THREAD;
  if (i < count) out[i] = i / (a[i] + 1);
}

__global__ void hashed(const int *a, int count, int *out) {
  const int i = THREAD;
  if (i >= count) return;
  const unsigned long long h = (unsigned long long)a[i] * 2654435761u, g = h * h + h;
  out[i] = (g ^ g >> 29) * h >> 40;
}

__global__ void in_place(int *a, int n) {
  if (THREAD > 0) return;
  for (int j = 0; j < n; ++j) a[(j + 1) % n] += a[j] % 7;
}

__global__ void some_skip(const float *x, int n, float *out) {
  const int i = THREAD;
  if (i >= n) return;
  float level = 1;
  if (x[i] > 3)
    for (int j = 0; j < n; ++j) level = level / 2 + x[j];
  out[i] = level;
}

int main(int argc, char **argv) {
  const int rows = arg(argc, argv, 1, 70), n = arg(argc, argv, 2, 150), all = rows * n;
  const int by = arg(argc, argv, 3, 7), grid = (all + 127) / 128;
  const dim3 square(16, 16), tall((rows + 15) / 16, (n + 15) / 16), broad(tall.y, tall.x);
  int *a = buffer<int>(all, 0, 9999), *out = buffer<int>(all);
  float *x = buffer<float>(n, 0, 9), *result = buffer<float>(n);
  const Shape shape{{rows, 3, n % 2 ? 0 : n}, n % 2 ? 2 : 3};
  down_columns<<<tall, square>>>(a, rows, n, out);
  show("down_columns", out, all);
  flat_columns<<<grid, 128>>>(a, rows, n, out);
  show("flat_columns", out, all);
  signed_parts<<<grid, 128>>>(a, all, by, out);
  show("signed_parts", out, all);
  by_shape<<<grid, 128>>>(shape, all, out);
  show("by_shape", out, all);
  wide<<<grid, 128>>>(a, rows, n, by, out);
  show("wide", out, all);
  all_pairs<<<(n + 63) / 64, 64>>>(x, n, result);
  show("all_pairs", result, n);
  ragged_product<<<broad, square>>>(a, rows, n, out);
  show("ragged_product", out, all);
  along_rows<<<broad, square>>>(a, rows, n, out);
  show("along_rows", out, all);
  in_tiles<<<tall, square>>>(a, rows, n, out);
  show("in_tiles", out, all);
  by_data<<<grid, 128>>>(a, all, out);
  show("by_data", out, all);
  hashed<<<grid, 128>>>(a, all, out);
  show("hashed", out, all);
  some_skip<<<(n + 63) / 64, 64>>>(x, n, result);
  show("some_skip", result, n);
  in_place<<<1, 64>>>(a, n);
  show("in_place", a, n);
}
