// launch_loop LAUNCHES ELEMENTS [copy]: launches a kernel again and again, with an upload before
// each launch if asked, and prints the seconds that the loop took.
#include "programs/host.h"

#include <chrono>

__global__ void advance(float *values, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = 0.5f * values[i] + 1;
}

int main(int argc, char **argv) {
  const int launches = atoi(argv[1]), count = atoi(argv[2]);
  std::vector<float> host(count);
  float *values;
  check(cudaMalloc(&values, count * sizeof(float)));
  advance<<<1, 1>>>(values, count);
  check(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; i++) {
    if (argc > 3)
      check(cudaMemcpy(values, host.data(), count * sizeof(float), cudaMemcpyHostToDevice));
    advance<<<(count + 255) / 256, 256>>>(values, count);
  }
  check(cudaDeviceSynchronize());
  printf("%g\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
