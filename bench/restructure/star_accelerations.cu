// Softened gravitational acceleration of every star in a cluster by direct summation.
// other size: 17389
// result: f32
// kind: 6
#include "case.h"

__global__ void gravity(const float *x, const float *y, const float *z, const float *mass,
                        float *ax, float *ay, float *az, int n, float eps2) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int j = 0; j < n; j++) {
    float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
    float inv = rsqrtf(eps2 + dx * dx + dy * dy + dz * dz);
    float pull = mass[j] * inv * inv * inv;
    ax[i] += pull * dx;
    ay[i] += pull * dy;
    az[i] += pull * dz;
  }
}

int main(int argc, char **argv) {
  int n = arg(argc, argv, 1, 24576);
  float *d_x = upload(random_reals<float>(n, -10, 10));
  float *d_y = upload(random_reals<float>(n, -10, 10));
  float *d_z = upload(random_reals<float>(n, -10, 10));
  float *d_mass = upload(random_reals<float>(n, 0.1, 2));
  float *d_ax = device_zeros<float>(n), *d_ay = device_zeros<float>(n),
        *d_az = device_zeros<float>(n);

  gravity<<<(n + 127) / 128, 128>>>(d_x, d_y, d_z, d_mass, d_ax, d_ay, d_az, n, 0.01f);

  std::vector<float> acc = download(d_ax, n);
  append(acc, download(d_ay, n));
  append(acc, download(d_az, n));
  report(acc);
  return 0;
}
