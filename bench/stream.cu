// stream MEGABYTES LAUNCHES: updates a buffer that cannot be compressed, and prints the
// microseconds from one launch to the next: the median of nine batches, by the GPU's events.
#include "programs/host.h"

__device__ unsigned mixed(unsigned x) {
  x *= 0x9e3779b9u;
  return x ^ x >> 15;
}

__global__ void fill(unsigned *words, size_t count) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    words[i] = mixed(mixed(i));
}

__global__ void update(unsigned *words, size_t count) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) words[i] = mixed(words[i]);
}

int main(int, char **argv) {
  size_t count = atol(argv[1]) * 1000000 / sizeof(unsigned);
  int launches = atoi(argv[2]);
  unsigned *words;
  check(cudaMalloc(&words, count * sizeof(unsigned)));
  fill<<<1024, 256>>>(words, count);
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  std::vector<float> milliseconds(9);
  for (float &batch : milliseconds) {
    check(cudaEventRecord(start));
    for (int i = 0; i < launches; i++) update<<<(count + 255) / 256, 256>>>(words, count);
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&batch, start, stop));
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  printf("%g\n", 1000 * milliseconds[4] / launches);
}
