// keep `taps` (line 3) in shared memory
__global__ void __launch_bounds__(256) convolve(float *v, int n) {
  float taps[4] = {0};
  for (int i = 0; i < n; i++)
    taps[i % 4] += v[i];
  v[threadIdx.x] = taps[threadIdx.x % 4];
}
