// n = 16
static __device__ __forceinline__ void wrap_by_name_body(float *v, int n) {
  v[threadIdx.x] += v[threadIdx.x % n];
}

extern "C" __global__ void wrap_by_name(float *v, int n) {
  // With this known, the compiler makes faster code.
  if (n == 16)
    wrap_by_name_body(v, 16);
  else
    wrap_by_name_body(v, n);
}
