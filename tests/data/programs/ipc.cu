// A kernel on memory that another process has allocated.
#include <cstdio>
#include <sys/wait.h>
#include <unistd.h>
__global__ void scale(float *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] = v[i] * 2 + 1;
}
int main() {
  const int n = 1 << 22;
  int ends[2];
  cudaIpcMemHandle_t handle;
  float *v;
  if (pipe(ends) != 0) return 1;
  if (fork() != 0) {
    int status = 1;
    cudaMalloc(&v, 4 * n), cudaMemset(v, 0x3c, 4 * n), cudaDeviceSynchronize();
    cudaIpcGetMemHandle(&handle, v);
    if (write(ends[1], &handle, sizeof handle) > 0) wait(&status);
    return status != 0;
  }
  if (read(ends[0], &handle, sizeof handle) <= 0) return 1;
  cudaIpcOpenMemHandle((void **)&v, handle, cudaIpcMemLazyEnablePeerAccess);
  scale<<<n / 256, 256>>>(v, n);
  return cudaDeviceSynchronize();
}
