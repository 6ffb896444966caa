// The envelope of a looped signal, for two frames. Usage: app [SAMPLES]
#include <cstdio>
#include <cstdlib>
#include <unistd.h>
#include <utility>

__global__ void rectify(float *out, const float *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = __fmul_rn(fabsf(in[i]), 0.99f);
}

__global__ void smooth(float *out, const float *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int d = 0; d < 32; d++) sum += in[(i + d) % n];
  out[i] = fminf(sum / 32, 2.0f);
}

__global__ void count_loud(int *count, const float *level, int n) {
  __shared__ int own;
  if (threadIdx.x == 0) own = 0;
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && level[i] > 0.49f) atomicAdd(&own, 1);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(count, own);
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 1 << 20, blocks = (n + 255) / 256;
  const size_t bytes = n * sizeof(float);
  float *signal, *level, *scratch;
  int *count, loud = 0;
  cudaMallocHost(&signal, bytes);
  cudaMalloc(&level, bytes);
  cudaMalloc(&scratch, bytes);
  cudaMalloc(&count, sizeof(int));
  cudaMemset(count, 0, sizeof(int));
  for (int frame = 0; frame < 2; frame++) {
    for (int i = 0; i < n; i++) signal[i] = ((i + frame * 77) * 2654435761u >> 8) / 16777216.0f;
    cudaMemcpy(level, signal, bytes, cudaMemcpyHostToDevice);
    for (int step = 0; step < 4; step++) {
      rectify<<<blocks, 256>>>(scratch, level, n);
      smooth<<<blocks, 256>>>(level, scratch, n);
    }
    count_loud<<<blocks, 256>>>(count, level, n);
    cudaMemcpy(signal, level, bytes, cudaMemcpyDeviceToHost);
    printf("level %.4f\n", signal[n / 2]);
  }
  cudaMemcpy(&loud, count, sizeof loud, cudaMemcpyDeviceToHost);
  printf("loud %d\n", loud);
}
