// Free energy of each molecule from its conformer energies, over a range of temperatures.
// other size: 70001 75 11
// result: f32
// kind: 3
#include "case.h"
#define THREADS 128

__global__ void free_energy(const float *energy, int nconf, float kT, float *F) {
  __shared__ float buf[THREADS];
  int mol = blockIdx.x, tid = threadIdx.x;
  const float *e = energy + (size_t)mol * nconf;

  float lowest = INFINITY;
  for (int c = tid; c < nconf; c += THREADS) lowest = fminf(lowest, e[c]);
  buf[tid] = lowest;
  __syncthreads();
  for (int s = THREADS / 2; s > 0; s >>= 1) {
    if (tid < s) buf[tid] = fminf(buf[tid], buf[tid + s]);
    __syncthreads();
  }
  lowest = buf[0];
  __syncthreads();

  float z = 0.0f;
  for (int c = tid; c < nconf; c += THREADS) z += expf((lowest - e[c]) / kT);
  buf[tid] = z;
  __syncthreads();
  for (int s = THREADS / 2; s > 0; s >>= 1) {
    if (tid < s) buf[tid] += buf[tid + s];
    __syncthreads();
  }
  if (tid == 0) F[mol] = lowest - kT * logf(buf[0]);
}

int main(int argc, char **argv) {
  int nmol = arg(argc, argv, 1, 100000), nconf = arg(argc, argv, 2, 64),
      ntemp = arg(argc, argv, 3, 16);
  float *d_energy = upload(random_reals<float>((size_t)nmol * nconf, -5, 5));
  float *d_F = device_zeros<float>((size_t)ntemp * nmol);
  for (int t = 0; t < ntemp; t++)
    free_energy<<<nmol, THREADS>>>(d_energy, nconf, 0.5f + 0.25f * t, d_F + (size_t)t * nmol);
  report(download(d_F, (size_t)ntemp * nmol));
  return 0;
}
