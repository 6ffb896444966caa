// A matrix is transposed through tiles in shared memory.
#include "host.h"

__global__ void transpose(float *out, const float *in, int width, int height) {
  __shared__ float tile[32][32];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  if (x < width && y < height) tile[threadIdx.y][threadIdx.x] = in[y * width + x];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x;
  y = blockIdx.x * 32 + threadIdx.y;
  if (x < height && y < width) out[y * height + x] = tile[threadIdx.x][threadIdx.y];
}

int main(int argc, char **argv) {
  int width = 6000, height = scaled(4000, argc, argv);
  auto matrix = random_values<float>(width * height, 0, 1);
  float *out = zeros_on_device<float>(matrix.size()), *in = to_device(matrix);
  dim3 block(32, 32), grid(blocks_for(width, 32), blocks_for(height, 32));
  for (int i = 0; i < repeats; i++) transpose<<<grid, block>>>(out, in, width, height);

  return verdict(out, matrix.size(), 0,
                 [&](int i) { return matrix[i % height * width + i / height]; });
}
