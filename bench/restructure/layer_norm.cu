// Passes token embeddings through a stack of layer normalisations, each with its own gain and bias.
// other size: 20011 531 7
// result: f32
// kind: 3
#include "case.h"
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

static const int NT = 256;

__global__ void __launch_bounds__(NT)
    layer_norm(float *__restrict__ y, const float *__restrict__ x, const float *__restrict__ gain,
               const float *__restrict__ bias, int width) {
  cg::thread_block cta = cg::this_thread_block();
  __shared__ float s_sum[NT], s_sq[NT];
  const int t = cta.thread_rank();
  const long base = (long)blockIdx.x * width;

  s_sum[t] = 0.0f;
  s_sq[t] = 0.0f;
  for (int c = t; c < width; c += NT) {
    s_sum[t] += x[base + c];
    s_sq[t] += x[base + c] * x[base + c];
  }
  for (int offset = NT >> 1; offset >= 1; offset >>= 1) {
    cta.sync();
    if (t < offset) {
      s_sum[t] += s_sum[t + offset];
      s_sq[t] += s_sq[t + offset];
    }
  }
  cta.sync();
  const float mean = s_sum[0] / width;
  const float rstd = rsqrtf(s_sq[0] / width - mean * mean + 1e-5f);
  for (int c = t; c < width; c += NT) y[base + c] = (x[base + c] - mean) * rstd * gain[c] + bias[c];
}

int main(int argc, char **argv) {
  int tokens = arg(argc, argv, 1, 32768), width = arg(argc, argv, 2, 384),
      layers = arg(argc, argv, 3, 10);
  size_t count = (size_t)tokens * width;
  float *d_x = upload(random_reals<float>(count, -2, 3)), *d_y = device_zeros<float>(count);
  float *d_gain = upload(random_reals<float>(layers * width, 0.9, 1.1));
  float *d_bias = upload(random_reals<float>(layers * width, -0.1, 0.2));

  for (int l = 0; l < layers; l++) {
    layer_norm<<<tokens, NT>>>(d_y, d_x, d_gain + l * width, d_bias + l * width, width);
    std::swap(d_x, d_y);
  }
  report(download(d_x, count));
  return 0;
}
