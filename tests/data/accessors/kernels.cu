// Kernels that reach memory only through accessors.
#include "results.h"
#include <tensors.h>

using tensors::Matrix;
#ifndef LAYOUT
#define LAYOUT tensors::ByRows
#endif

struct Own {
  int *p;
  int pitch;
  __device__ int &operator()(int i, int j) const { return p[i * pitch + j]; }
};

template <typename T> __global__ void row_sums(tensors::Matrix<T> a, tensors::Matrix<T> y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= a.size(0)) return;
  for (int j = 0; j < a.size(1); ++j) y[i][0] += a[i][j];
}

__global__ void own_sums(Own a, Own y, int rows, int columns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  for (int j = 0; j < columns; ++j) y(i, 0) += a(i, j);
}

__global__ void decode(Matrix<int> a, Matrix<int> y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = i / a.size(1), column = i % a.size(1);
  if (row < a.size(0)) y[row][column] = 2 * a[row][column];
}

__global__ void count(Matrix<int> a, Matrix<int> bins) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < a.size(1)) atomicAdd(&bins[0][a[0][i] & 7], 1);
}

// With another layout, all of a row's stores are to one element.
__global__ void fill(tensors::View<int, LAYOUT> y, int rows, int columns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  for (int j = 0; j < columns; ++j) y(i, j) = i + j;
}

__global__ void hidden(tensors::Shifted<int> a, tensors::Shifted<int> y, int n) {
  for (int j = 0; j < n; ++j) y(threadIdx.x) += a(j);
}

// These members look like an accessor's, but each thread changes its own copy by them.
struct Cursor {
  explicit Cursor(int *first) : p(first), held{} {}
  __device__ int &next() { return *p++; }
  __device__ int &slot(int i) {
    int *all = held;
    return all[i];
  }
  int *p;
  int held[2];
};

__global__ void advances(Cursor a, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = a.next();
}

__global__ void holds(Cursor a, int *y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  a.slot(0) += i;
  y[i] = a.held[0];
}

int main(int argc, char **argv) {
  const int rows = arg(argc, argv, 1, 40), columns = arg(argc, argv, 2, 96), n = rows * columns;
  const bool in_place = arg(argc, argv, 3, 0);
  const int blocks = (rows + 31) / 32;
  int *a = buffer<int>(n, 0, 99), *y = in_place ? a : buffer<int>(n);
  const Matrix<int> input(a, rows, columns), output(y, rows, columns);
  row_sums<<<blocks, 32>>>(input, output);
  show("row_sums", y, n);
  own_sums<<<blocks, 32>>>(Own{a, columns}, Own{y, columns}, rows, columns);
  show("own_sums", y, n);
  decode<<<(n + 127) / 128, 128>>>(input, output);
  show("decode", y, n);
  int *bins = buffer<int>(8);
  count<<<(n + 127) / 128, 128>>>(Matrix<int>(a, 1, n), Matrix<int>(bins, 1, 8));
  show("count", bins, 8);
  fill<<<blocks, 32>>>(tensors::View<int, LAYOUT>(y, columns), rows, columns);
  show("fill", y, n);
  hidden<<<1, 1>>>(tensors::Shifted<int>(a, 1, n), tensors::Shifted<int>(y, 1, n), n);
  show("hidden", y, 1);
  advances<<<1, 128>>>(Cursor(bins), y);
  holds<<<1, 128>>>(Cursor(bins), y);
}
