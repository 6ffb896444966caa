// wide accesses through `in`; width is a multiple of 4
static __device__ __forceinline__ void sum_fours_body(float *out, const float *in, int width) {
  const float *own = in + blockIdx.x * width + 4 * threadIdx.x;
  out[blockIdx.x * 256 + threadIdx.x] = own[0] + own[1] + own[2] + own[3];
}

__global__ void sum_fours(float *out, const float *in, int width) {
  sum_fours_body(out, in, width);
}

// Faster, with known values and wide accesses. `launch_sum_fours` chooses.
__global__ void sum_fours_tuned(float *out, const float *in, int width) {
  __builtin_assume(width % 4 == 0);
  (void)__builtin_assume_aligned(in, 16);
  sum_fours_body(out, in, width);
}

inline void launch_sum_fours(dim3 grid, dim3 block, float *out, const float *in, int width) {
  if (width % 4 == 0 && (size_t)in % 16 == 0 && block.x * block.y * block.z <= 256)
    sum_fours_tuned<<<grid, block>>>(out, in, width);
  else sum_fours<<<grid, block>>>(out, in, width);
}

void run_sum_fours(float *out, float *in, int width, int rows) {
  launch_sum_fours(rows, 256, out, in, width);
}
