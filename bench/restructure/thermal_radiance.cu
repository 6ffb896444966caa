// Thermal radiance of each surface pixel, summed over infrared bands with Planck's law.
// other size: 1500007 7
// result: f32
// kind: 7
#include "case.h"

__global__ void add_band(const float *celsius, const float *emissivity, float *radiance, long n,
                         float microns) {
  float scale = 1.191e8f / (microns * microns * microns * microns * microns);
  long stride = (long)gridDim.x * blockDim.x;
  for (long i = (long)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
    float kelvin = celsius[i] + 273.15f;
    radiance[i] += emissivity[i] * scale / expm1f(14388.0f / (microns * kelvin));
  }
}

int main(int argc, char **argv) {
  long n = arg(argc, argv, 1, 2097152);
  int bands = arg(argc, argv, 2, 10);
  float *d_celsius = upload(random_reals<float>(n, -40, 50));
  float *d_emissivity = upload(random_reals<float>(n, 0.8, 1));
  float *d_radiance = device_zeros<float>(n);

  for (int b = 0; b < bands; b++) {
    float microns = 8.0f + 0.5f * b;
    add_band<<<16, 256>>>(d_celsius, d_emissivity, d_radiance, n, microns);
  }
  report(download(d_radiance, n));
  return 0;
}
