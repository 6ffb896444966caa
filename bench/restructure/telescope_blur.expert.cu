// Blurs a sky image with a telescope's measured point-spread function several times, repeating the
// edge pixels. Changed: the weights and a tile with its halo in shared memory (the plain kernel if
// they do not fit), and four pixels per thread; same order, bit-exact. other size: 1531 1201 5 3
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

constexpr int TILE = 32, ROWS = 4; // for blocks of TILE by TILE / ROWS threads

__global__ void convolve_tiled(Image src, Image dst, const float *psf, int radius) {
  extern __shared__ float tile[];
  int side = 2 * radius + 1, span = TILE + 2 * radius, x0 = blockIdx.x * TILE,
      y0 = blockIdx.y * TILE;
  float *weight = tile + span * span;
  for (int ty = threadIdx.y; ty < span; ty += TILE / ROWS)
    for (int tx = threadIdx.x; tx < span; tx += TILE)
      tile[ty * span + tx] = src.px[clampi(y0 + ty - radius, 0, src.h - 1) * src.w +
                                    clampi(x0 + tx - radius, 0, src.w - 1)];
  for (int t = threadIdx.y * TILE + threadIdx.x; t < side * side; t += TILE * TILE / ROWS)
    weight[t] = psf[t];
  __syncthreads();

  float sum[ROWS] = {};
  const float *corner = tile + threadIdx.y * ROWS * span + threadIdx.x;
  for (int j = 0; j < side; j++)
    for (int i = 0; i < side; i++)
      for (int r = 0; r < ROWS; r++)
        sum[r] = sum[r] + weight[j * side + i] * corner[(r + j) * span + i];
  int x = x0 + threadIdx.x, y = y0 + threadIdx.y * ROWS;
  for (int r = 0; r < ROWS; r++)
    if (x < src.w && y + r < src.h) dst.px[(y + r) * dst.w + x] = sum[r];
}

int main(int argc, char **argv) {
  int w = arg(argc, argv, 1, 2048), h = arg(argc, argv, 2, 1536), radius = arg(argc, argv, 3, 7);
  int passes = arg(argc, argv, 4, 4), taps = (2 * radius + 1) * (2 * radius + 1);
  float *d_psf = upload(random_reals<float>(taps, 0, 2.0 / taps));
  Image a = {upload(random_reals<float>(w * h, -50, 100)), w, h},
        b = {device_zeros<float>(w * h), w, h};

  dim3 block(32, 8);
  dim3 grid((w - 1) / block.x + 1, (h - 1) / block.y + 1);
  dim3 tiles((w - 1) / TILE + 1, (h - 1) / TILE + 1);
  size_t span = TILE + 2 * radius, shared = (span * span + taps) * sizeof(float);
  for (int p = 0; p < passes; p++) {
    if (shared <= 48 * 1024)
      convolve_tiled<<<tiles, dim3(TILE, TILE / ROWS), shared>>>(a, b, d_psf, radius);
    else
      convolve<<<grid, block>>>(a, b, d_psf, radius);
    std::swap(a, b);
  }
  report(download(a.px, w * h));
  return 0;
}
