// The sum of each tile of an array, by a tree in shared memory.
#include "host.h"

__global__ void tiled_reduction(float *sums, const float *values, int count) {
  __shared__ float tile[512];
  int lane = threadIdx.x, i = blockIdx.x * blockDim.x + lane;
  tile[lane] = i < count ? values[i] : 0;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    if (lane < step) tile[lane] += tile[lane + step];
    __syncthreads();
  }
  if (lane == 0) sums[blockIdx.x] = tile[0];
}

int main(int argc, char **argv) {
  int count = scaled(30000000, argc, argv), tiles = blocks_for(count, 512);
  auto values = random_values<float>(count, 0, 1);
  float *sums = zeros_on_device<float>(tiles), *data = to_device(values);
  for (int i = 0; i < repeats; i++) tiled_reduction<<<tiles, 512>>>(sums, data, count);

  return verdict(sums, tiles, 1e-5, [&](int tile) {
    double sum = 0;
    for (int i = 512 * tile; i < std::min(count, 512 * (tile + 1)); i++) sum += values[i];
    return sum;
  });
}
