// width fits 31 bits
static __device__ __forceinline__ void columns_of_body(long *v, long width) {
  v[threadIdx.x] = threadIdx.x % width;
}

__global__ void columns_of(long *v, long width) { columns_of_body(v, width); }

// Faster, with known values. `launch_columns_of` chooses.
__global__ void columns_of_tuned(long *v, long width) {
  __builtin_assume((unsigned long long)width < (1u << 31));
  columns_of_body(v, width);
}

inline void launch_columns_of(dim3 grid, dim3 block, long *v, long width) {
  if ((unsigned long long)width < (1u << 31) && block.x * block.y * block.z <= 256)
    columns_of_tuned<<<grid, block>>>(v, width);
  else columns_of<<<grid, block>>>(v, width);
}

void run_columns_of(long *v, long width) { launch_columns_of(1, 256, v, width); }
