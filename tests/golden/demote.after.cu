// keep `taps` (line 3) in shared memory
__global__ void __launch_bounds__(256) convolve(float *v, int n) {
  // Some variables are kept in shared memory, a column for each thread, to free registers.
  const unsigned slot = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  __shared__ volatile float taps[4][256]; for (unsigned row2 = 0; row2 < sizeof taps / sizeof taps[0]; row2++) taps[row2][slot] = 0;
  for (int i = 0; i < n; i++)
    taps[i % 4][slot] += v[i];
  v[threadIdx.x] = taps[threadIdx.x % 4][slot];
}
