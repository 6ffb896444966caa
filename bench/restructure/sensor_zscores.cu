// Turns each sensor's daily readings into z-scores, leaving dropouts out of the statistics.
// other size: 2311 1237 3
// result: f32
// kind: 1
#include "case.h"

typedef float real;
#define IDX(i, j) ((size_t)(i) * nsamples + (j))

__global__ void standardise(real *v, int nsensors, int nsamples, real dropout) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j, valid = 0;
  real s = 0, ss = 0;
  if (i < nsensors) {
    for (j = 0; j < nsamples; j++) {
      real x = v[IDX(i, j)];
      if (x > dropout) {
        s = s + x;
        ss = ss + x * x;
        valid++;
      }
    }
    real mean = s / max(valid, 1);
    real scale = rsqrt(ss / max(valid, 1) - mean * mean + (real)1e-3);
    for (j = 0; j < nsamples; j++)
      v[IDX(i, j)] = v[IDX(i, j)] > dropout ? (v[IDX(i, j)] - mean) * scale : 0;
  }
}

int main(int argc, char **argv) {
  int nsensors = arg(argc, argv, 1, 3072), nsamples = arg(argc, argv, 2, 1440),
      days = arg(argc, argv, 3, 4);
  size_t per_day = (size_t)nsensors * nsamples;
  real *d_v = upload(random_reals<real>(days * per_day, -2.5, 2.5));

  int threads = 128;
  int blocks = (nsensors + threads - 1) / threads;
  for (int d = 0; d < days; d++)
    standardise<<<blocks, threads>>>(d_v + d * per_day, nsensors, nsamples, -2.2f);
  report(download(d_v, days * per_day));
  return 0;
}
