// recompute what depends on `t` at line 6
__global__ void twice_over(float *v, int n) {
  const int t = threadIdx.x;
  float first = v[3 * t];
  __syncthreads();
  v[3 * t] = first * n;
}
