// 2 elements a thread in x; blocks of 512
template <int N> // one thread does the work of N, statement by statement
static __device__ __forceinline__ void filter_rows_body(const unsigned (&tx)[N], unsigned block_x,
    float *out, const float *in, int n, int taps) {
  int i[N];
  for (int e = 0; e < N; ++e) i[e] = blockIdx.x * block_x + tx[e];
  const auto trip = [&](int from, int to) {
    float sum[N] = {};
    for (int j = 0; j < taps; j++)
      for (int e = from; e < to; ++e) sum[e] += in[i[e] + j];
    for (int e = from; e < to; ++e) out[i[e]] = sum[e];
    for (int e = from; e < to; ++e) i[e] += gridDim.x * block_x;
  };
  while (true) { // together while all go on, and then one by one
    bool all = true;
    for (int e = 0; e < N; ++e) all &= (bool)(i[e] < n);
    if (!all) break;
    trip(0, N);
  }
  for (int e = 0; e < N; ++e) while (i[e] < n) trip(e, e + 1);
}

__global__ void filter_rows(float *out, const float *in, int n, int taps) {
  filter_rows_body<1>({threadIdx.x}, blockDim.x, out, in, n, taps);
}

// Faster, with 2 elements a thread and another block size. `launch_filter_rows` chooses.
__global__ void filter_rows_tuned(float *out, const float *in, int n, int taps) {
  const unsigned t = threadIdx.x / 128 * 256 + threadIdx.x % 128;
  filter_rows_body<2>({t, t + 128}, 512, out, in, n, taps);
}

inline void launch_filter_rows(dim3 grid, dim3 block, float *out, const float *in, int n,
                               int taps) {
  if (block.x == 256 && block.y == 1 && block.z == 1 && grid.x % 2 == 0 && grid.x < (1 << 22))
    filter_rows_tuned<<<dim3(grid.x / 2, grid.y, grid.z), 256>>>(out, in, n, taps);
  else filter_rows<<<grid, block>>>(out, in, n, taps);
}

void run_filter_rows(float *out, float *in, int n, int taps) {
  launch_filter_rows(100, 256, out, in, n, taps);
}
