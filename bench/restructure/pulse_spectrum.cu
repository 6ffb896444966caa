// Bins detector pulse heights into an energy spectrum, once for each trial amplifier gain.
// other size: 3000017 45 3
// result: u32
// kind: 2
#include "case.h"

__global__ void fill_spectrum(const float *height, int n, float gain, int nbins, unsigned *counts) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float energy = gain * height[i];
  if (energy < 0.0f) return; // baseline noise
  int bin = (int)(energy * nbins);
  if (bin >= nbins) bin = nbins - 1; // overflow bin
  atomicAdd(&counts[bin], 1u);
}

int main(int argc, char **argv) {
  int n = arg(argc, argv, 1, 4000000), nbins = arg(argc, argv, 2, 64),
      ngains = arg(argc, argv, 3, 4);
  float *d_height = upload(random_reals<float>(n, -0.1, 1.0));
  unsigned *d_counts = device_zeros<unsigned>((size_t)ngains * nbins);

  for (int g = 0; g < ngains; g++) {
    float gain = 0.9f + 0.05f * g;
    fill_spectrum<<<(n + 255) / 256, 256>>>(d_height, n, gain, nbins, d_counts + (size_t)g * nbins);
  }
  report(download(d_counts, (size_t)ngains * nbins));
  return 0;
}
