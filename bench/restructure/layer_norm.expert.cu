// Passes token embeddings through a stack of layer normalisations, each with its own gain and bias.
// Changed: a warp per token with shuffles for both sums, and the first 512 values read once and
// held in registers; reorders float sums. other size: 20011 531 7 result: f32 kind: 3
#include "case.h"
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

static const int NT = 256;

__global__ void __launch_bounds__(NT)
    layer_norm(float *__restrict__ y, const float *__restrict__ x, const float *__restrict__ gain,
               const float *__restrict__ bias, int tokens, int width) {
  constexpr int HELD = 16;
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int t = warp.thread_rank(), token = blockIdx.x * (NT / 32) + warp.meta_group_rank();
  if (token >= tokens) return;
  const long base = (long)token * width;

  float held[HELD], sum = 0.0f, sq = 0.0f;
#pragma unroll
  for (int h = 0; h < HELD; h++) {
    held[h] = t + 32 * h < width ? x[base + t + 32 * h] : 0.0f;
    sum += held[h];
    sq += held[h] * held[h];
  }
  for (int c = t + 32 * HELD; c < width; c += 32) {
    sum += x[base + c];
    sq += x[base + c] * x[base + c];
  }
  for (int offset = 16; offset >= 1; offset >>= 1) {
    sum += warp.shfl_xor(sum, offset);
    sq += warp.shfl_xor(sq, offset);
  }
  const float mean = sum / width;
  const float rstd = rsqrtf(sq / width - mean * mean + 1e-5f);
#pragma unroll
  for (int h = 0; h < HELD; h++) {
    const int c = t + 32 * h;
    if (c < width) y[base + c] = (held[h] - mean) * rstd * gain[c] + bias[c];
  }
  for (int c = t + 32 * HELD; c < width; c += 32)
    y[base + c] = (x[base + c] - mean) * rstd * gain[c] + bias[c];
}

int main(int argc, char **argv) {
  int tokens = arg(argc, argv, 1, 32768), width = arg(argc, argv, 2, 384),
      layers = arg(argc, argv, 3, 10);
  size_t count = (size_t)tokens * width;
  float *d_x = upload(random_reals<float>(count, -2, 3)), *d_y = device_zeros<float>(count);
  float *d_gain = upload(random_reals<float>(layers * width, 0.9, 1.1));
  float *d_bias = upload(random_reals<float>(layers * width, -0.1, 0.2));

  for (int l = 0; l < layers; l++) {
    layer_norm<<<(tokens - 1) / (NT / 32) + 1, NT>>>(d_y, d_x, d_gain + l * width,
                                                     d_bias + l * width, tokens, width);
    std::swap(d_x, d_y);
  }
  report(download(d_x, count));
  return 0;
}
