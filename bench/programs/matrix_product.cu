// The product of two square matrices, through tiles in shared memory.
#include "host.h"

constexpr int tile = 16;

__global__ void matrix_product(float *c, const float *a, const float *b, int n) {
  __shared__ float left[tile][tile], right[tile][tile];
  int row = blockIdx.y * tile + threadIdx.y, column = blockIdx.x * tile + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    left[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < tile; k++) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

int main(int argc, char **argv) {
  int tiles = scaled(128, argc, argv), n = tiles * tile;
  auto a = random_values<float>(n * n, 0, 1), b = random_values<float>(n * n, 0, 1);
  float *c = zeros_on_device<float>(n * n), *left = to_device(a), *right = to_device(b);
  for (int i = 0; i < repeats; i++)
    matrix_product<<<dim3(tiles, tiles), dim3(tile, tile)>>>(c, left, right, n);

  return verdict(c, n * n, 1e-4, [&](int i) {
    double sum = 0;
    for (int k = 0; k < n; k++) sum += a[i - i % n + k] * b[k * n + i % n];
    return sum;
  });
}
