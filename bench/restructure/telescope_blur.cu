// Blurs a sky image with a telescope's measured point-spread function several times, repeating the
// edge pixels.
// other size: 1531 1201 5 3
// result: f32
// kind: 6
#include "case.h"

struct Image {
  float *px;
  int w, h;
};

__device__ __forceinline__ int clampi(int v, int lo, int hi) { return min(max(v, lo), hi); }

__global__ void convolve(Image src, Image dst, const float *psf, int radius) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= src.w || y >= src.h) return;
  int side = 2 * radius + 1;
  float sum = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++) {
      int sx = clampi(x + dx, 0, src.w - 1), sy = clampi(y + dy, 0, src.h - 1);
      sum = sum + psf[(dy + radius) * side + dx + radius] * src.px[sy * src.w + sx];
    }
  dst.px[y * dst.w + x] = sum;
}

int main(int argc, char **argv) {
  int w = arg(argc, argv, 1, 2048), h = arg(argc, argv, 2, 1536), radius = arg(argc, argv, 3, 7);
  int passes = arg(argc, argv, 4, 4), taps = (2 * radius + 1) * (2 * radius + 1);
  float *d_psf = upload(random_reals<float>(taps, 0, 2.0 / taps));
  Image a = {upload(random_reals<float>(w * h, -50, 100)), w, h},
        b = {device_zeros<float>(w * h), w, h};

  dim3 block(32, 8);
  dim3 grid((w - 1) / block.x + 1, (h - 1) / block.y + 1);
  for (int p = 0; p < passes; p++) {
    convolve<<<grid, block>>>(a, b, d_psf, radius);
    std::swap(a, b);
  }
  report(download(a.px, w * h));
  return 0;
}
