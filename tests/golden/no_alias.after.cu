#ifndef SPILLWAY_APART
#define SPILLWAY_APART
// Whether each pointer is into another allocation. Only nvcc's builds can ask the driver.
template <typename... T> static bool are_apart(T *...pointers) {
  static void *get = nullptr;
#if defined(__NVCC__) && CUDART_VERSION >= 12050
  static int failed = cudaGetDriverEntryPointByVersion("cuPointerGetAttribute", &get, 12000, 0);
  if (failed) return false;
#endif
  const int range_start = 11; // CU_POINTER_ATTRIBUTE_RANGE_START_ADDR
  size_t starts[] = {(size_t)pointers...};
  for (size_t &start : starts) {
    if (!get || (start && ((int (*)(void *, int, size_t))get)(&start, range_start, start)))
      return false;
    for (size_t *earlier = starts; earlier != &start; ++earlier)
      if (start && *earlier == start) return false;
  }
  return true;
}
#endif

// `restrict` on 2 pointers, where the launch finds them apart
static __device__ __forceinline__ void spread_body(float *out, const float *in) {
  for (int j = 0; j < 4; j++)
    out[4 * threadIdx.x + j] = in[threadIdx.x] * j;
}

__global__ void spread(float *out, const float *in) { spread_body(out, in); }

// Faster, with no aliasing. `launch_spread` chooses.
__global__ void spread_tuned(float *__restrict__ out, const float *__restrict__ in) {
  spread_body(out, in);
}

inline void launch_spread(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, float *out,
                          const float *in) {
  if (block.x * block.y * block.z <= 256 && are_apart(out, in))
    spread_tuned<<<grid, block, shared, stream>>>(out, in);
  else spread<<<grid, block, shared, stream>>>(out, in);
}

void run_spread(float *out, float *in, cudaStream_t stream) {
  launch_spread(1, 256, 0, stream, out, in);
}
