// trees as shuffles among 32 lanes, with 16 of a row in each
// launched as 65536 x 256 with 256
__global__ void centre_rows(const float *__restrict__ x, float *y, int n) {
  __shared__ float part[256];
  const int t = threadIdx.x, row = blockIdx.x;
  float sum = 0;
  for (int c = t; c < n; c += 256) sum += x[row * n + c];
  part[t] = sum;
  __syncthreads();
  for (int half = 128; half > 0; half /= 2) {
    if (t < half) part[t] += part[t + half];
    __syncthreads();
  }
  for (int c = t; c < n; c += 256) y[row * n + c] = x[row * n + c] - part[0] / n;
}

void run_centre_rows(const float *x, float *y, int rows, int n) {
  centre_rows<<<rows, 256>>>(x, y, n);
}
