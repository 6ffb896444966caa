// n = 16; blocks of 128; the rest also for other values
static __device__ __forceinline__ void repeat_body(float *v, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < n; j++)
    v[i] *= 1.5f;
}

__global__ void repeat(float *v, int n) { repeat_body(v, n); }

// Faster, with another block size and known values. `launch_repeat` chooses.
template <bool Pinned>
__global__ void repeat_tuned(float *v, int n) {
  if (Pinned) __builtin_assume(n == 16);
  repeat_body(v, n);
}

inline void launch_repeat(dim3 grid, dim3 block, float *v, int n) {
  if (block.x == 256 && block.y == 1 && block.z == 1 && grid.x < (1 << 23))
    (n == 16 ? repeat_tuned<true> : repeat_tuned<false>)
        <<<dim3(grid.x * 2, grid.y, grid.z), 128>>>(v, n);
  else repeat<<<grid, block>>>(v, n);
}

void run_repeat(float *v, int n, int blocks) { launch_repeat(blocks, 256, v, n); }
