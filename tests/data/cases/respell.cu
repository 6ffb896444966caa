// Something for each move that respells: promoted doubles, float functions, a shared array read by
// columns, a lane switch, and pointers without `restrict`.
#define THIRD (1.0 / 3.0)
__global__ void k(float *out, const float *in, const float4 *cells, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x % 32, y = threadIdx.x / 32, i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int row = y; row < 32; row += 8) tile[row][x] = in[(i + row * 32) % n];
  __syncthreads();
  float v = tile[x][y] * 0.3 + THIRD;
  v /= in[i] + 2;
  const int j = i * 7 % n;
  switch (j % 4) {
    case 0: v += cells[j / 4].x; break;
    case 1: v += cells[j / 4].y; break;
    case 2: v += cells[j / 4].z; break;
    case 3: v += cells[j / 4].w; break;
  }
  out[i] = sinf(v) / 3.0f / (v + 1) + 1 / sqrtf(v + 1) + sqrtf(v) + exp(-v / 2.5) + powf(v - 9, 2);
}
