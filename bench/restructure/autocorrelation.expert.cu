// Autocorrelation of a long vibration record at its first lags, from a partial sum for each block.
// Changed: shuffles and one barrier in place of the tree and its tail, in blocks of 128 threads
// that cover the same samples; reorders float sums. other size: 5000011 23 result: f32 kind: 3
#include "case.h"

template <unsigned BlockSize, unsigned PerThread>
__global__ void lagged_products(const float *x, unsigned n, unsigned lag, float *block_sums) {
  __shared__ float part[BlockSize / 32];
  unsigned tid = threadIdx.x;
  float mine = 0.0f;
#pragma unroll
  for (unsigned k = 0; k < PerThread; k++) {
    unsigned i = (blockIdx.x * PerThread + k) * BlockSize + tid;
    bool inside = i + lag < n;
    mine += (inside ? x[i] : 0.0f) * (inside ? x[i + lag] : 0.0f);
  }
  for (int d = 16; d > 0; d /= 2) mine += __shfl_down_sync(0xffffffffu, mine, d);
  if (tid % 32 == 0) part[tid / 32] = mine;
  __syncthreads();
  if (tid == 0) {
    for (unsigned w = 1; w < BlockSize / 32; w++) mine += part[w];
    block_sums[blockIdx.x] = mine;
  }
}

int main(int argc, char **argv) {
  unsigned n = arg(argc, argv, 1, 1 << 23), lags = arg(argc, argv, 2, 40);
  unsigned blocks = (n + 1023) / 1024;
  float *d_x = upload(random_reals<float>(n, -0.5, 1)),
        *d_sums = device_zeros<float>((size_t)lags * blocks);

  for (unsigned lag = 0; lag < lags; lag++)
    lagged_products<128, 8><<<blocks, 128>>>(d_x, n, lag, d_sums + (size_t)lag * blocks);

  std::vector<float> sums = download(d_sums, (size_t)lags * blocks), acf(lags);
  for (unsigned lag = 0; lag < lags; lag++) {
    double total = 0;
    for (unsigned b = 0; b < blocks; b++) total += sums[(size_t)lag * blocks + b];
    acf[lag] = (float)(total / n);
  }
  report(acf);
  return 0;
}
