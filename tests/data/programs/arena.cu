// Three buffers of other types in an arena of 4 GiB, which is full of data that does not compress.
// With an argument, the indices reach from one end of the arena to the other.
#include <cstdio>
__global__ void fill(unsigned long long *v, size_t n) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const unsigned long long x = (i + 1) * 0x9e3779b97f4a7c15;
    v[i] = ((x ^ x >> 31) * 0xbf58476d1ce4e5b9 & 0x007fffff007fffff) | 0x3f0000003f000000;
  }
}
__global__ void number(unsigned *index, int n, unsigned step) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) index[i] = i % 1000 * step;
}
__global__ void gather(float *out, const float *table, const unsigned *index, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += table[index[i]] * 0.3f;
}
int main(int argc, char **) {
  const size_t mib = 1 << 20, bytes = 4096 * mib;
  const int n = 1 << 20;
  char *arena;
  cudaMalloc(&arena, bytes);
  fill<<<1024, 256>>>((unsigned long long *)arena, bytes / 8);
  float *out = (float *)(arena + 100 * mib), *table = (float *)(arena + 300 * mib);
  unsigned *index = (unsigned *)(arena + 200 * mib);
  number<<<n / 256, 256>>>(index, n, argc > 1 ? 900000 : 1);
  for (int i = 0; i < 20; ++i) gather<<<n / 256, 256>>>(out, table, index, n);
  float first;
  cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost);
  printf("%f\n", first);
  return cudaDeviceSynchronize();
}
