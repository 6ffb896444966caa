// Turns each sensor's daily readings into z-scores, leaving dropouts out of the statistics.
// Changed: a warp per sensor for both loops, with the three sums combined by shuffles; reorders
// float sums. other size: 2311 1237 3 result: f32 kind: 1
#include "case.h"

typedef float real;
#define IDX(i, j) ((size_t)(i) * nsamples + (j))

__global__ void standardise(real *v, int nsensors, int nsamples, real dropout) {
  int i = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  int j, valid = 0;
  real s = 0, ss = 0;
  if (i < nsensors) {
#pragma unroll 4
    for (j = lane; j < nsamples; j += 32) {
      real x = v[IDX(i, j)];
      if (x > dropout) {
        s = s + x;
        ss = ss + x * x;
        valid++;
      }
    }
    for (int d = 16; d > 0; d /= 2) {
      s += __shfl_xor_sync(0xffffffffu, s, d);
      ss += __shfl_xor_sync(0xffffffffu, ss, d);
      valid += __shfl_xor_sync(0xffffffffu, valid, d);
    }
    real mean = s / max(valid, 1);
    real scale = rsqrt(ss / max(valid, 1) - mean * mean + (real)1e-3);
    for (j = lane; j < nsamples; j += 32)
      v[IDX(i, j)] = v[IDX(i, j)] > dropout ? (v[IDX(i, j)] - mean) * scale : 0;
  }
}

int main(int argc, char **argv) {
  int nsensors = arg(argc, argv, 1, 3072), nsamples = arg(argc, argv, 2, 1440),
      days = arg(argc, argv, 3, 4);
  size_t per_day = (size_t)nsensors * nsamples;
  real *d_v = upload(random_reals<real>(days * per_day, -2.5, 2.5));

  int threads = 128;
  int blocks = (nsensors - 1) / (threads / 32) + 1;
  for (int d = 0; d < days; d++)
    standardise<<<blocks, threads>>>(d_v + d * per_day, nsensors, nsamples, -2.2f);
  report(download(d_v, days * per_day));
  return 0;
}
