// Autocorrelation of a long vibration record at its first lags, from a partial sum for each block.
// other size: 5000011 23
// result: f32
// kind: 3
#include "case.h"

__device__ void last_warp(volatile float *part, unsigned tid) {
  float v = part[tid];
  v += part[tid + 32];
  __syncwarp();
  part[tid] = v;
  __syncwarp();
  v += part[tid + 16];
  __syncwarp();
  part[tid] = v;
  __syncwarp();
  v += part[tid + 8];
  __syncwarp();
  part[tid] = v;
  __syncwarp();
  v += part[tid + 4];
  __syncwarp();
  part[tid] = v;
  __syncwarp();
  v += part[tid + 2];
  __syncwarp();
  part[tid] = v;
  __syncwarp();
  v += part[tid + 1];
  __syncwarp();
  part[tid] = v;
}

template <unsigned BlockSize>
__global__ void lagged_products(const float *x, unsigned n, unsigned lag, float *block_sums) {
  __shared__ float part[BlockSize];
  unsigned tid = threadIdx.x;
  unsigned i = blockIdx.x * (2 * BlockSize) + tid;
  float mine = (i + lag < n) ? x[i] * x[i + lag] : 0.0f;
  if (i + BlockSize + lag < n) mine += x[i + BlockSize] * x[i + BlockSize + lag];
  part[tid] = mine;
  __syncthreads();

  if (BlockSize >= 512) {
    if (tid < 256) part[tid] += part[tid + 256];
    __syncthreads();
  }
  if (BlockSize >= 256) {
    if (tid < 128) part[tid] += part[tid + 128];
    __syncthreads();
  }
  if (BlockSize >= 128) {
    if (tid < 64) part[tid] += part[tid + 64];
    __syncthreads();
  }
  if (tid < 32) last_warp(part, tid);
  if (tid == 0) block_sums[blockIdx.x] = part[0];
}

int main(int argc, char **argv) {
  unsigned n = arg(argc, argv, 1, 1 << 23), lags = arg(argc, argv, 2, 40);
  unsigned blocks = (n + 1023) / 1024;
  float *d_x = upload(random_reals<float>(n, -0.5, 1)),
        *d_sums = device_zeros<float>((size_t)lags * blocks);

  for (unsigned lag = 0; lag < lags; lag++)
    lagged_products<512><<<blocks, 512>>>(d_x, n, lag, d_sums + (size_t)lag * blocks);

  std::vector<float> sums = download(d_sums, (size_t)lags * blocks), acf(lags);
  for (unsigned lag = 0; lag < lags; lag++) {
    double total = 0;
    for (unsigned b = 0; b < blocks; b++) total += sums[(size_t)lag * blocks + b];
    acf[lag] = (float)(total / n);
  }
  report(acf);
  return 0;
}
