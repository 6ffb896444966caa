// Softened gravitational acceleration of every star in a cluster by direct summation. Changed:
// accumulators and own position kept in registers, the other stars staged through shared memory;
// same order, bit-exact. other size: 17389 result: f32 kind: 6
#include "case.h"

__global__ void gravity(const float *x, const float *y, const float *z, const float *mass,
                        float *ax, float *ay, float *az, int n, float eps2) {
  constexpr int TILE = 512;
  __shared__ float4 star[TILE];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  bool live = i < n;
  float xi = 0, yi = 0, zi = 0, axi = 0, ayi = 0, azi = 0;
  if (live) xi = x[i], yi = y[i], zi = z[i], axi = ax[i], ayi = ay[i], azi = az[i];
  for (long base = 0; base < n; base += TILE) {
    int count = n - base < TILE ? (int)(n - base) : TILE;
    for (int j = threadIdx.x; j < count; j += blockDim.x)
      star[j] = make_float4(x[base + j], y[base + j], z[base + j], mass[base + j]);
    __syncthreads();
#pragma unroll 8
    for (int j = 0; j < count; j++) {
      float4 s = star[j];
      float dx = s.x - xi, dy = s.y - yi, dz = s.z - zi;
      float inv = rsqrtf(eps2 + dx * dx + dy * dy + dz * dz);
      float pull = s.w * inv * inv * inv;
      axi += pull * dx;
      ayi += pull * dy;
      azi += pull * dz;
    }
    __syncthreads();
  }
  if (live) ax[i] = axi, ay[i] = ayi, az[i] = azi;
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
