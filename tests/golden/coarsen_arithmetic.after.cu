// 2 elements a thread in x
template <int N> // one thread does the work of N, statement by statement
static __device__ __forceinline__ bool adam_body(const unsigned (&tx)[N], unsigned block_x,
                                                 float *weights, float *moments,
                                                 const float *slopes, float rate, int n) {
  int i[N];
  for (int e = 0; e < N; ++e) i[e] = blockIdx.x * block_x + tx[e];
  for (int e = 0; e < N; ++e) if (i[e] >= n) return false;
  float slope[N], old[N];
  for (int e = 0; e < N; ++e) slope[e] = slopes[i[e]];
  for (int e = 0; e < N; ++e) old[e] = moments[i[e]];
  float moment[N], change[N];
  #pragma unroll
  for (int e = 0; e < N; ++e) {
    const float square = slope[e] * slope[e];
    moment[e] = 0.9f * old[e] + 0.1f * square; // a running mean
    const float size = sqrtf(moment[e]) + 1e-8f;
    change[e] = rate * slope[e] / size; // at most `rate`
  }
  for (int e = 0; e < N; ++e) moments[i[e]] = moment[e];
  float value2[N];
  for (int e = 0; e < N; ++e) value2[e] = weights[i[e]];
  for (int e = 0; e < N; ++e) value2[e] -= change[e];
  for (int e = 0; e < N; ++e) weights[i[e]] = value2[e];
  return true;
}

__global__ void adam(float *weights, float *moments, const float *slopes, float rate, int n) {
  adam_body<1>({threadIdx.x}, blockDim.x, weights, moments, slopes, rate, n);
}

// Faster, with 2 elements a thread. `launch_adam` chooses.
__global__ void adam_tuned(float *weights, float *moments, const float *slopes, float rate, int n) {
  const unsigned t = threadIdx.x;
  if (adam_body<2>({t, t + 128}, 256, weights, moments, slopes, rate, n)) return;
  for (unsigned e = 0; e < 2; ++e) // at the edge
    adam_body<1>({t + 128 * e}, 256, weights, moments, slopes, rate, n);
}

inline void launch_adam(dim3 grid, dim3 block, float *weights, float *moments, const float *slopes,
                        float rate, int n) {
  if (block.x == 256 && block.y == 1 && block.z == 1)
    adam_tuned<<<grid, 128>>>(weights, moments, slopes, rate, n);
  else adam<<<grid, block>>>(weights, moments, slopes, rate, n);
}

void run_adam(float *weights, float *moments, float *slopes, int n) {
  launch_adam((n + 255) / 256, 256, weights, moments, slopes, 0.01f, n);
}
