// n = 16; blockDim.x = 256
static __device__ __forceinline__ void wrap_body(float *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  v[i] += v[i % n];
}

__global__ void wrap(float *v, int n) { wrap_body(v, n); }

// Faster, with known values. `launch_wrap` chooses.
__global__ void wrap_tuned(float *v, int n) {
  __builtin_assume(n == 16);
  { const bool known = blockDim.x == 256; __builtin_assume(known); }
  wrap_body(v, n);
}

inline void launch_wrap(dim3 grid, dim3 block, float *v, int n) {
  if (n == 16 && block.x == 256 && block.y == 1 && block.z == 1) wrap_tuned<<<grid, block>>>(v, n);
  else wrap<<<grid, block>>>(v, n);
}

void run_wrap(float *v, int n, int blocks) { launch_wrap(blocks, 256, v, n); }
