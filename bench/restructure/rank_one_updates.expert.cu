// Adds a series of outer products to a column-major matrix with a padded leading dimension.
// Changed: the index is decoded with the row varying fastest; bit-exact. other size: 2203 1531 9
// result: f32
// kind: 4
#include "case.h"

#define A(i, j) a[(i) + (size_t)(j) * lda]

template <typename T>
__global__ void outer_product_kernel(int m, int n, T alpha, const T *x, const T *y, T *a, int lda) {
  int idx = blockIdx.x * blockDim.x + threadIdx.x;
  if (idx < m * n) {
    int i = idx % m;
    int j = idx / m;
    A(i, j) = A(i, j) + alpha * x[i] * y[j];
  }
}

template <typename T>
void add_outer_product(cudaStream_t stream, int m, int n, T alpha, const T *x, const T *y, T *a,
                       int lda) {
  const int block_size = 512;
  const int grid_size = (m * n + block_size - 1) / block_size;
  outer_product_kernel<T><<<grid_size, block_size, 0, stream>>>(m, n, alpha, x, y, a, lda);
}

int main(int argc, char **argv) {
  int m = arg(argc, argv, 1, 3000), n = arg(argc, argv, 2, 2000), updates = arg(argc, argv, 3, 16);
  int lda = (m + 31) / 32 * 32;
  float *d_a = upload(random_reals<float>((size_t)lda * n, -1, 1));
  float *d_x = upload(random_reals<float>((size_t)updates * m, -1, 1));
  float *d_y = upload(random_reals<float>((size_t)updates * n, -1, 1));

  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  for (int u = 0; u < updates; u++)
    add_outer_product(stream, m, n, 0.3f, d_x + (size_t)u * m, d_y + (size_t)u * n, d_a, lda);
  CHECK(cudaStreamSynchronize(stream));
  report(download(d_a, (size_t)lda * n));
  return 0;
}
