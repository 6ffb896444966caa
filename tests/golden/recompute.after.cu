// x = max(x, min(x, clock)). Changes nothing, but what depends on x is computed again, not kept in registers.
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
#define SPILLWAY_FRESH_32(x) asm volatile( \
  "{ .reg .u32 z; mov.u32 z, %%clock; min.u32 z, z, %0; max.u32 %0, %0, z; }" : "+r"(x))
#else
#define SPILLWAY_FRESH_32(x) ((void)0)
#endif

// recompute what depends on `t` at line 6
__global__ void twice_over(float *v, int n) {
  int t = threadIdx.x;
  float first = v[3 * t];
  __syncthreads();
  SPILLWAY_FRESH_32(t);
  v[3 * t] = first * n;
}
