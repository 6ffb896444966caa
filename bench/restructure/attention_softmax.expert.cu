// Softmax over the keys of each row of scaled attention scores, repeated as in a timing loop.
// Changed: a warp per row with shuffles, and the first 160 keys read once and held in registers;
// reorders float sums. other size: 50021 141 5 result: f32 kind: 3
#include "case.h"

struct MaxOp {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};
struct SumOp {
  __device__ float operator()(float a, float b) const { return a + b; }
};

template <typename Op> __device__ float warp_reduce(float value, Op op) {
  for (int d = 16; d > 0; d /= 2) value = op(value, __shfl_xor_sync(0xffffffffu, value, d));
  return value;
}

__global__ void softmax_rows(const float *scores, float *probs, int rows, int keys, float scale) {
  constexpr int HELD = 5;
  int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  const float *in = scores + (size_t)row * keys;
  float *out = probs + (size_t)row * keys;

  float held[HELD], top = -INFINITY;
#pragma unroll
  for (int h = 0; h < HELD; h++) {
    held[h] = lane + 32 * h < keys ? in[lane + 32 * h] : -INFINITY;
    top = fmaxf(top, held[h]);
  }
  for (int k = lane + 32 * HELD; k < keys; k += 32) top = fmaxf(top, in[k]);
  top = warp_reduce(top, MaxOp());

  float total = 0.f;
#pragma unroll
  for (int h = 0; h < HELD; h++)
    if (lane + 32 * h < keys) total += held[h] = expf((held[h] - top) * scale);
  for (int k = lane + 32 * HELD; k < keys; k += 32) total += expf((in[k] - top) * scale);
  total = warp_reduce(total, SumOp());

#pragma unroll
  for (int h = 0; h < HELD; h++)
    if (lane + 32 * h < keys) out[lane + 32 * h] = held[h] / total;
  for (int k = lane + 32 * HELD; k < keys; k += 32) out[k] = expf((in[k] - top) * scale) / total;
}

int main(int argc, char **argv) {
  int rows = arg(argc, argv, 1, 65536), keys = arg(argc, argv, 2, 96),
      repeats = arg(argc, argv, 3, 10);
  float *d_scores = upload(random_reals<float>((size_t)rows * keys, -16, 16));
  float *d_probs = device_zeros<float>((size_t)rows * keys);

  int block = 128;
  for (int r = 0; r < repeats; r++)
    softmax_rows<<<(rows - 1) / (block / 32) + 1, block>>>(d_scores, d_probs, rows, keys, 0.125f);
  report(download(d_probs, (size_t)rows * keys));
  return 0;
}
