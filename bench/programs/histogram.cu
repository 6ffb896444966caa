// A histogram of bytes, counted in shared memory and then added up with atomics.
#include "host.h"

__global__ void histogram(unsigned *counts, const unsigned char *bytes, int length, int width) {
  __shared__ unsigned own[256];
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) own[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < length; i += gridDim.x * blockDim.x)
    atomicAdd(&own[bytes[i] / width], 1u);
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&counts[bin], own[bin]);
}

int main(int argc, char **argv) {
  int length = scaled(100000000, argc, argv), width = 3, blocks = scaled(1024, argc, argv);
  auto bytes = random_values<unsigned char>(length, 0, 256);
  unsigned *counts = zeros_on_device<unsigned>(256);
  unsigned char *data = to_device(bytes);
  for (int i = 0; i < repeats; i++) histogram<<<blocks, 256>>>(counts, data, length, width);

  std::vector<unsigned> expected(256);
  for (unsigned char byte : bytes) expected[byte / width] += repeats;
  return verdict(counts, 256, 0, [&](int bin) { return expected[bin]; });
}
