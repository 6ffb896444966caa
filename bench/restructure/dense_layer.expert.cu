// A fully connected layer: a batch of activations times a weight matrix, plus a bias. Changed:
// tiles of both operands in shared memory, and 4 by 4 outputs per thread in registers; same order,
// bit-exact. other size: 1013 1109 771 result: f32 kind: 6
#include "case.h"

#define BLOCK_DIM 16
#define TILE (4 * BLOCK_DIM)
#define DEPTH 16
#define IDX(i, j, ld) ((size_t)(i) * (ld) + (j))

// C (M x N) = A (M x K) * B (K x N) + bias
__global__ void linear(float *A, float *B, float *bias, float *C, int M, int N, int K) {
  __shared__ __align__(16) float As[DEPTH][TILE + 4], Bs[DEPTH][TILE];
  int tx = threadIdx.x, ty = threadIdx.y, row0 = blockIdx.y * TILE, col0 = blockIdx.x * TILE;
  float acc[4][4];
  for (int j = 0; j < 4; j++) {
    float start = col0 + 4 * tx + j < N ? bias[col0 + 4 * tx + j] : 0.0f;
    for (int i = 0; i < 4; i++) acc[i][j] = start;
  }
  for (int k0 = 0; k0 < K; k0 += DEPTH) {
#pragma unroll
    for (int pass = 0; pass < TILE * DEPTH / (BLOCK_DIM * BLOCK_DIM); pass++) {
      int e = (pass * BLOCK_DIM + ty) * BLOCK_DIM + tx;
      int row = row0 + e / DEPTH, ka = k0 + e % DEPTH, kb = k0 + e / TILE, col = col0 + e % TILE;
      // Past K the product is -0, which changes no sum.
      As[e % DEPTH][e / DEPTH] = row < M && ka < K ? A[IDX(row, ka, K)] : -0.0f;
      Bs[e / TILE][e % TILE] = kb < K && col < N ? B[IDX(kb, col, N)] : 0.0f;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) acc[i][j] += As[k][4 * ty + i] * Bs[k][4 * tx + j];
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) {
      int row = row0 + 4 * ty + i, col = col0 + 4 * tx + j;
      if (row < M && col < N) C[IDX(row, col, N)] = acc[i][j];
    }
}

int main(int argc, char **argv) {
  int M = arg(argc, argv, 1, 2048), N = arg(argc, argv, 2, 1536), K = arg(argc, argv, 3, 512);
  float *d_A = upload(random_reals<float>((size_t)M * K, -1, 1));
  float *d_B = upload(random_reals<float>((size_t)K * N, -1, 1));
  float *d_bias = upload(random_reals<float>(N, -1, 1));
  float *d_C = device_zeros<float>((size_t)M * N);

  dim3 dimBlock(BLOCK_DIM, BLOCK_DIM);
  dim3 dimGrid((N + TILE - 1) / TILE, (M + TILE - 1) / TILE);
  linear<<<dimGrid, dimBlock>>>(d_A, d_B, d_bias, d_C, M, N, K);
  report(download(d_C, (size_t)M * N));
  return 0;
}
