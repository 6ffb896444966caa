// 2 elements a thread in x; blocks of 512
__global__ void filter_rows(float *out, const float *in, int n, int taps) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float sum = 0;
    for (int j = 0; j < taps; j++)
      sum += in[i + j];
    out[i] = sum;
  }
}

void run_filter_rows(float *out, float *in, int n, int taps) {
  filter_rows<<<100, 256>>>(out, in, n, taps);
}
