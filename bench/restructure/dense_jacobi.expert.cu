// Solves a dense linear system with a heavy diagonal by Jacobi iteration. Changed: a warp per row,
// summed with shuffles; reorders float sums. other size: 2477 13 result: f32 kind: 1
#include "case.h"

__global__ void sweep(const float *A, const float *b, const float *x, float *xnew, int n) {
  int i = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (i >= n) return;
  const float *row = A + (size_t)i * n;
  float sigma = 0.0f;
#pragma unroll 8
  for (int j = lane; j < n; j += 32) sigma += row[j] * x[j];
  for (int d = 16; d > 0; d /= 2) sigma += __shfl_down_sync(0xffffffffu, sigma, d);
  if (lane == 0) xnew[i] = x[i] + (b[i] - sigma) / row[i];
}

int main(int argc, char **argv) {
  int n = arg(argc, argv, 1, 3072), sweeps = arg(argc, argv, 2, 20);
  std::vector<float> A = random_reals<float>((size_t)n * n, -1, 1);
  for (int i = 0; i < n; i++) A[(size_t)i * n + i] = 2.0f * sqrtf((float)n);
  float *d_A = upload(A), *d_b = upload(random_reals<float>(n, -100, 100));
  float *d_x = device_zeros<float>(n), *d_xnew = device_zeros<float>(n);

  for (int s = 0; s < sweeps; s++) {
    sweep<<<(n + 3) / 4, 128>>>(d_A, d_b, d_x, d_xnew, n);
    std::swap(d_x, d_xnew);
  }
  report(download(d_x, n));
  return 0;
}
