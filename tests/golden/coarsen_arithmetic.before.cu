// 2 elements a thread in x
__global__ void adam(float *weights, float *moments, const float *slopes, float rate, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float slope = slopes[i], old = moments[i];
  const float square = slope * slope;
  const float moment = 0.9f * old + 0.1f * square; // a running mean
  const float size = sqrtf(moment) + 1e-8f;
  const float change = rate * slope / size; // at most `rate`
  moments[i] = moment;
  weights[i] -= change;
}

void run_adam(float *weights, float *moments, float *slopes, int n) {
  adam<<<(n + 255) / 256, 256>>>(weights, moments, slopes, 0.01f, n);
}
