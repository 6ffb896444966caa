// A fully connected layer: a batch of activations times a weight matrix, plus a bias.
// other size: 1013 1109 771
// result: f32
// kind: 6
#include "case.h"

#define BLOCK_DIM 16
#define IDX(i, j, ld) ((size_t)(i) * (ld) + (j))

// C (M x N) = A (M x K) * B (K x N) + bias
__global__ void linear(float *A, float *B, float *bias, float *C, int M, int N, int K) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int k;
  if ((row < M) && (col < N)) {
    C[IDX(row, col, N)] = bias[col];
    for (k = 0; k < K; k++) {
      C[IDX(row, col, N)] += A[IDX(row, k, K)] * B[IDX(k, col, N)];
    }
  }
}

int main(int argc, char **argv) {
  int M = arg(argc, argv, 1, 2048), N = arg(argc, argv, 2, 1536), K = arg(argc, argv, 3, 512);
  float *d_A = upload(random_reals<float>((size_t)M * K, -1, 1));
  float *d_B = upload(random_reals<float>((size_t)K * N, -1, 1));
  float *d_bias = upload(random_reals<float>(N, -1, 1));
  float *d_C = device_zeros<float>((size_t)M * N);

  dim3 dimBlock(BLOCK_DIM, BLOCK_DIM);
  dim3 dimGrid((N + BLOCK_DIM - 1) / BLOCK_DIM, (M + BLOCK_DIM - 1) / BLOCK_DIM);
  linear<<<dimGrid, dimBlock>>>(d_A, d_B, d_bias, d_C, M, N, K);
  report(download(d_C, (size_t)M * N));
  return 0;
}
