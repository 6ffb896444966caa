// blocks of 512; for 64 blocks or more
static __device__ __forceinline__ void halve_body(float *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] /= 2;
}

__global__ void halve(float *v, int n) { halve_body(v, n); }

// Faster, with another block size. `launch_halve` chooses.
__global__ void __launch_bounds__(512) halve_tuned(unsigned threads_x, float *v, int n) {
  if (blockIdx.x * 512 + threadIdx.x >= threads_x) return;
  halve_body(v, n);
}

inline void launch_halve(dim3 grid, dim3 block, float *v, int n) {
  if (block.x == 256 && block.y == 1 && block.z == 1 && grid.x < (1 << 22) && grid.x >= 64)
    halve_tuned<<<dim3((grid.x + 1) / 2, grid.y, grid.z), 512>>>(grid.x * 256, v, n);
  else halve<<<grid, block>>>(v, n);
}

void run_halve(float *v, int n) { launch_halve((n + 255) / 256, 256, v, n); }
