// allow 64 registers
static __device__ __forceinline__ void square_body(float *v) { v[threadIdx.x] *= v[threadIdx.x]; }

__global__ void square(float *v) { square_body(v); }

// Faster, with another register limit. `launch_square` chooses.
__global__ void __launch_bounds__(256, 4) square_tuned(float *v) { square_body(v); }

inline void launch_square(dim3 grid, dim3 block, float *v) {
  if (block.x * block.y * block.z <= 256) square_tuned<<<grid, block>>>(v);
  else square<<<grid, block>>>(v);
}

void run_square(float *v, int threads) { launch_square(1, threads, v); }
