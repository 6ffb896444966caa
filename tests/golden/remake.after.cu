// x = max(x, min(x, clock)). Changes nothing, but what depends on x is computed again, not kept in registers.
#if defined(__CUDA_ARCH__) && !defined(__HIP__)
#define SPILLWAY_FRESH_32(x) asm volatile( \
  "{ .reg .u32 z; mov.u32 z, %%clock; min.u32 z, z, %0; max.u32 %0, %0, z; }" : "+r"(x))
#else
#define SPILLWAY_FRESH_32(x) ((void)0)
#endif

// recompute `row` at line 6; reload `weight` at line 7
__global__ void weigh(float *v, const float *__restrict__ weights, int n) {
  int t = threadIdx.x;
  int row = t * n;
  float weight = weights[t];
  SPILLWAY_FRESH_32(t); row = t * n;
  const float sum = v[row] + v[row + 1] * weight;
  SPILLWAY_FRESH_32(t); weight = weights[t];
  v[row] = sum * weight;
}
