// Free energy of each molecule from its conformer energies, over a range of temperatures. Changed:
// a warp per row with shuffles in place of the two barrier trees; reorders float sums. other size:
// 70001 75 11 result: f32 kind: 3
#include "case.h"
#define THREADS 128

__global__ void free_energy(const float *energy, int nmol, int nconf, float kT, float *F) {
  int mol = blockIdx.x * (THREADS / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (mol >= nmol) return;
  const float *e = energy + (size_t)mol * nconf;

  float lowest = INFINITY;
  for (int c = lane; c < nconf; c += 32) lowest = fminf(lowest, e[c]);
  for (int s = 16; s > 0; s >>= 1) lowest = fminf(lowest, __shfl_xor_sync(0xffffffffu, lowest, s));

  float z = 0.0f;
  for (int c = lane; c < nconf; c += 32) z += expf((lowest - e[c]) / kT);
  for (int s = 16; s > 0; s >>= 1) z += __shfl_down_sync(0xffffffffu, z, s);
  if (lane == 0) F[mol] = lowest - kT * logf(z);
}

int main(int argc, char **argv) {
  int nmol = arg(argc, argv, 1, 100000), nconf = arg(argc, argv, 2, 64),
      ntemp = arg(argc, argv, 3, 16);
  float *d_energy = upload(random_reals<float>((size_t)nmol * nconf, -5, 5));
  float *d_F = device_zeros<float>((size_t)ntemp * nmol);
  for (int t = 0; t < ntemp; t++)
    free_energy<<<(nmol - 1) / (THREADS / 32) + 1, THREADS>>>(
        d_energy, nmol, nconf, 0.5f + 0.25f * t, d_F + (size_t)t * nmol);
  report(download(d_F, (size_t)ntemp * nmol));
  return 0;
}
