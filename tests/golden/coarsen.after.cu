// 4 neighbouring elements a thread in x; wide accesses through `y`; wide accesses through `x`
template <int N> // one thread does the work of N, statement by statement
static __device__ __forceinline__ bool saxpy_body(const unsigned (&tx)[N], unsigned block_x,
                                                  float *y, const float *x, float a, int n) {
  int i[N];
  for (int e = 0; e < N; ++e) i[e] = blockIdx.x * block_x + tx[e];
  for (int e = 0; e < N; ++e) if (i[e] >= n) return false;
  float value2[N];
  for (int e = 0; e < N; ++e) value2[e] = y[i[e]];
  for (int e = 0; e < N; ++e) value2[e] += a * x[i[e]];
  for (int e = 0; e < N; ++e) y[i[e]] = value2[e];
  return true;
}

__global__ void saxpy(float *y, const float *x, float a, int n) {
  saxpy_body<1>({threadIdx.x}, blockDim.x, y, x, a, n);
}

// Faster, with 4 elements a thread and wide accesses. `launch_saxpy` chooses.
__global__ void saxpy_tuned(float *y, const float *x, float a, int n) {
  (void)__builtin_assume_aligned(y, 16);
  (void)__builtin_assume_aligned(x, 16);
  const unsigned t = 4 * threadIdx.x;
  if (saxpy_body<4>({t, t + 1, t + 2, t + 3}, 256, y, x, a, n)) return;
  for (unsigned e = 0; e < 4; ++e) saxpy_body<1>({t + e}, 256, y, x, a, n); // at the edge
}

inline void launch_saxpy(dim3 grid, dim3 block, float *y, const float *x, float a, int n) {
  if (((size_t)y | (size_t)x) % 16 == 0 && block.x == 256 && block.y == 1 && block.z == 1)
    saxpy_tuned<<<grid, 64>>>(y, x, a, n);
  else saxpy<<<grid, block>>>(y, x, a, n);
}

void run_saxpy(float *y, float *x, float a, int n) {
  launch_saxpy((n + 255) / 256, 256, y, x, a, n);
}
