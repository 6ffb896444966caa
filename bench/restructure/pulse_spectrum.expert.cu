// Bins detector pulse heights into an energy spectrum, once for each trial amplifier gain. Changed:
// a private histogram per block in shared memory (global atomics if it does not fit), on a grid
// sized to the device; bit-exact. other size: 3000017 45 3 result: u32 kind: 2
#include "case.h"

__global__ void fill_spectrum(const float *height, int n, float gain, int nbins, unsigned *counts,
                              bool privatise) {
  extern __shared__ unsigned local[];
  if (privatise)
    for (int b = threadIdx.x; b < nbins; b += blockDim.x) local[b] = 0;
  __syncthreads();
  for (long i = (long)blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += (long)gridDim.x * blockDim.x) {
    float energy = gain * height[i];
    if (energy < 0.0f) continue; // baseline noise
    int bin = (int)(energy * nbins);
    if (bin >= nbins) bin = nbins - 1; // overflow bin
    if (privatise)
      atomicAdd(&local[bin], 1u);
    else
      atomicAdd(&counts[bin], 1u);
  }
  __syncthreads();
  if (privatise)
    for (int b = threadIdx.x; b < nbins; b += blockDim.x)
      if (local[b]) atomicAdd(&counts[b], local[b]);
}

int main(int argc, char **argv) {
  int n = arg(argc, argv, 1, 4000000), nbins = arg(argc, argv, 2, 64),
      ngains = arg(argc, argv, 3, 4);
  float *d_height = upload(random_reals<float>(n, -0.1, 1.0));
  unsigned *d_counts = device_zeros<unsigned>((size_t)ngains * nbins);

  int sms;
  CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  int blocks = std::min((n + 1023) / 1024, 2 * sms);
  bool privatise = nbins * sizeof(unsigned) <= 48 * 1024;
  size_t shared = privatise ? nbins * sizeof(unsigned) : 0;
  for (int g = 0; g < ngains; g++) {
    float gain = 0.9f + 0.05f * g;
    fill_spectrum<<<blocks, 1024, shared>>>(d_height, n, gain, nbins, d_counts + (size_t)g * nbins,
                                            privatise);
  }
  report(download(d_counts, (size_t)ngains * nbins));
  return 0;
}
