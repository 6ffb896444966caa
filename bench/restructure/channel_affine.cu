// Applies a series of folded batch normalisations, a scale and a shift for each channel, to an NCHW
// tensor in place.
// other size: 19 83 2809 41
// result: f32
// kind: 5
#include "case.h"

struct AffineParams {
  float *data;
  const float *scale, *shift;
  size_t total, channels, plane;
};

__global__ void channel_affine(AffineParams p) {
  const size_t step = (size_t)gridDim.x * blockDim.x;
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  while (i < p.total) {
    size_t c = (i / p.plane) % p.channels;
    p.data[i] = p.data[i] * p.scale[c] + p.shift[c];
    i += step;
  }
}

int main(int argc, char **argv) {
  size_t batch = arg(argc, argv, 1, 16), channels = arg(argc, argv, 2, 96),
         plane = arg(argc, argv, 3, 2704);
  int layers = arg(argc, argv, 4, 80);
  AffineParams p;
  p.total = batch * channels * plane;
  p.channels = channels;
  p.plane = plane;
  p.data = upload(random_reals<float>(p.total, -1, 1));
  float *d_scale = upload(random_reals<float>(layers * channels, 0.95, 1.05));
  float *d_shift = upload(random_reals<float>(layers * channels, -0.05, 0.05));

  unsigned blocks = (unsigned)std::min<size_t>((p.total + 255) / 256, 4096);
  for (int l = 0; l < layers; l++) {
    p.scale = d_scale + l * channels;
    p.shift = d_shift + l * channels;
    channel_affine<<<blocks, 256>>>(p);
  }
  report(download(p.data, p.total));
  return 0;
}
