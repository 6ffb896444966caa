// share the loop at line 7 among 32 lanes
// launched as 64 x 256 with 4096
__global__ void row_dots(const float *a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
  y[i] = sum;
}

void run_row_dots(const float *a, const float *x, float *y, int n) {
  row_dots<<<(n + 255) / 256, 256>>>(a, x, y, n);
}
