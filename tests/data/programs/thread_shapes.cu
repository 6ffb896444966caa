// Kernels in each shape that "several elements a thread" has a rule for. The program prints a hash
// of what each one leaves, at several sizes and alignments.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define AT(row, column) ((row) * w + (column))
struct Pair { float low, high; };
__device__ float cube(float x) { return x * x * x; }

__global__ void wrapped(float *out, const float *in, int n, int w) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = cube(in[i]) + w;
}

__global__ void leaves(float *out, const float *in, int n, int w) {
  int i = threadIdx.x + blockDim.x * blockIdx.x, twice = 2 * w;
  if (i >= n) return;
  float v = in[i];
  if (v > 0.5f) {
    const float excess = v - 0.5f;
    v = excess * twice;
  } else if (w > 7)
    v = -v;
  if (w % 2) out[i] += v; else out[i] -= v;
}

__global__ void strides(float *out, const float *in, int n, int w) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const float v = in[i] * w;
    out[i] *= v;
  }
}

__global__ void sums(float *out, const float *in, int n, int w) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0, bins[3] = {0};
#pragma unroll 2
  for (int j = 0; j < w; j++) {
    const float weight = in[j];
    sum += weight * in[(i + j) % n];
    bins[(i + j) % 3] += weight;
  }
  out[i] = sum + bins[0] - bins[2];
}

__global__ void reduces(float *out, const float *in, int n, int w) {
  __shared__ float partial[256];
  const unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  partial[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half >>= 1) {
    if (t < half) partial[t] += partial[t + half];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x % n] = partial[0];
}

__global__ void moves_parameters(float *out, const float *in, int n, int w) {
  n -= blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (n < 0) return;
  in += n;
  out += n;
  while (w > 0 && *in * w > 1) w /= 2;
  *out = *in + w;
}

__global__ void jumps(float *out, const float *in, int n, int w) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Pair range;
  range.low = range.high = in[i];
  for (int j = 0; j < w; j++) {
    const float v = in[(i + j) % n];
    if (v < 0.1f) continue;
    if (v > 0.9f) break;
    range.low = fminf(range.low, v);
  }
  out[i] = range.low;
  if (range.low == range.high) return;
  out[i] += range.high;
}

__global__ void counts(int *out, const float *in, int n, int w) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&out[(int)(in[i] * w) % n], 1);
}

__global__ void blurs_2d(float *out, const float *in, int n, int w) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y > 0 && y < n / w - 1) {
    const float2 pair = make_float2(in[AT(y - 1, x)], in[AT(y + 1, x)]);
    out[AT(y, x)] = pair.x - pair.y;
  }
}

__global__ void mirrors_2d(float *out, const float *in, int n, int w) {
  __shared__ float tile[8][32];
  const int i = ((blockIdx.y * gridDim.x + blockIdx.x) * 8 + threadIdx.y) * 32 + threadIdx.x;
  tile[threadIdx.y][threadIdx.x] = in[i % n];
  __syncthreads();
  if (i < n) out[i] = tile[blockDim.y - 1 - threadIdx.y][blockDim.x - 1 - threadIdx.x];
}

void show(const char *kernel, float *out, int n) {
  unsigned long hash = 0;
  for (int i = 0; i < 4 * n; i++) hash = hash * 1000003 + ((unsigned char *)out)[i];
  printf("%s %lx\n", kernel, hash);
  for (int i = 0; i < n; i++) out[i] = i % 7;
}

void run(float *out, const float *in, int n, int w, int blocks, int threads) {
  const dim3 grid(2, 3), block(32, threads / 32);
  show("start", out, 0);
  wrapped<<<blocks, threads>>>(out, in, n, w);
  show("wrapped", out, n);
  leaves<<<blocks, threads>>>(out, in, n, w);
  show("leaves", out, n);
  strides<<<1, threads>>>(out, in, n, w);
  show("strides", out, n);
  sums<<<blocks, threads>>>(out, in, n, w);
  show("sums", out, n);
  reduces<<<blocks, threads>>>(out, in, n, w);
  show("reduces", out, n);
  moves_parameters<<<blocks, threads>>>(out, in, n, w);
  show("moves_parameters", out, n);
  jumps<<<blocks, threads>>>(out, in, n, w);
  show("jumps", out, n);
  counts<<<blocks, threads>>>((int *)out, in, n, w);
  show("counts", out, n);
  blurs_2d<<<grid, block>>>(out, in, n, w);
  show("blurs_2d", out, n);
  mirrors_2d<<<grid, block>>>(out, in, n, w);
  show("mirrors_2d", out, n);
}

int main() {
  const struct { int n, w, skew, threads; } cases[] = {{1203, 45, 0, 256}, {1203, 45, 1, 256}, {3, 2, 0, 256}, {1100, 6, 0, 256}, {300, 7, 0, 64}};
  for (const auto [n, w, skew, threads] : cases) {
    float *out = (float *)calloc(n + skew, 4), *in = (float *)calloc(n + skew, 4);
    for (int i = 0; i < n; i++) in[i + skew] = rand() / (float)RAND_MAX;
    run(out + skew, in + skew, n, w, (n + threads - 1) / threads, threads);
    free(out);
    free(in);
  }
}
