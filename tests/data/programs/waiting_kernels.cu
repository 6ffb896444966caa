// One kernel waits for another that is launched after it, on a second stream.
#include <cstdio>

__global__ void await(volatile int *flag, int *out) {
  while (*flag == 0) {}
  *out = 7;
}

__global__ void release(volatile int *flag) { *flag = 1; }

int main() {
  int *memory, result = 0;
  cudaStream_t first, second;
  cudaFuncAttributes loaded; // loading a kernel may wait for the GPU
  cudaFuncGetAttributes(&loaded, await), cudaFuncGetAttributes(&loaded, release);
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaMalloc(&memory, 8), cudaMemset(memory, 0, 8), cudaDeviceSynchronize();
  await<<<1, 1, 0, first>>>(memory, memory + 1);
  release<<<1, 1, 0, second>>>(memory);
  cudaDeviceSynchronize();
  cudaMemcpy(&result, memory + 1, 4, cudaMemcpyDeviceToHost);
  printf("result %d\n", result);
}
