// Smears a scalar field on a periodic four-dimensional lattice with its eight neighbours. Changed:
// host-computed multipliers and 32-bit indices when the volume is below 2^31, else the 64-bit
// kernel; bit-exact. other size: 37 29 43 51 77 result: f32 kind: 5
#include "case.h"

__global__ void smear(const float *phi, float *out, size_t nx, size_t ny, size_t nz, size_t nt,
                      float w) {
  size_t s = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  size_t sy = nx, sz = sy * ny, st = sz * nz, volume = st * nt;
  if (s >= volume) return;
  size_t x = s % nx;
  size_t y = (s / nx) % ny;
  size_t z = (s / (nx * ny)) % nz;
  size_t t = s / (nx * ny * nz);
  float sum = phi[x + 1 < nx ? s + 1 : s + 1 - sy] + phi[x > 0 ? s - 1 : s + sy - 1];
  sum += phi[y + 1 < ny ? s + sy : s + sy - sz] + phi[y > 0 ? s - sy : s + sz - sy];
  sum += phi[z + 1 < nz ? s + sz : s + sz - st] + phi[z > 0 ? s - sz : s + st - sz];
  sum += phi[t + 1 < nt ? s + st : s + st - volume] + phi[t > 0 ? s - st : s + volume - st];
  out[s] = phi[s] + w * (sum - 8.0f * phi[s]);
}

struct Divisor { // exact for 1 <= d < 2^31 and numerators below 2^31
  unsigned d, mul, shift;
  __device__ unsigned divide(unsigned v) const { return (__umulhi(v, mul) + v) >> shift; }
};

static Divisor make_divisor(size_t d) {
  unsigned shift = 0;
  while ((1ull << shift) < d) shift++;
  return {(unsigned)d, (unsigned)((((1ull << shift) - d) << 32) / d + 1), shift};
}

__global__ void smear32(const float *phi, float *out, Divisor dx, Divisor dy, Divisor dz,
                        unsigned nt, float w) {
  unsigned s = blockIdx.x * blockDim.x + threadIdx.x, nx = dx.d, ny = dy.d, nz = dz.d;
  unsigned sy = nx, sz = sy * ny, st = sz * nz, volume = st * nt;
  if (s >= volume) return;
  unsigned line = dx.divide(s), plane = dy.divide(line), t = dz.divide(plane);
  unsigned x = s - line * nx, y = line - plane * ny, z = plane - t * nz;
  float sum = phi[x + 1 < nx ? s + 1 : s + 1 - sy] + phi[x > 0 ? s - 1 : s + sy - 1];
  sum += phi[y + 1 < ny ? s + sy : s + sy - sz] + phi[y > 0 ? s - sy : s + sz - sy];
  sum += phi[z + 1 < nz ? s + sz : s + sz - st] + phi[z > 0 ? s - sz : s + st - sz];
  sum += phi[t + 1 < nt ? s + st : s + st - volume] + phi[t > 0 ? s - st : s + volume - st];
  out[s] = phi[s] + w * (sum - 8.0f * phi[s]);
}

int main(int argc, char **argv) {
  size_t nx = arg(argc, argv, 1, 40), ny = arg(argc, argv, 2, 40), nz = arg(argc, argv, 3, 40);
  size_t nt = arg(argc, argv, 4, 48), volume = nx * ny * nz * nt;
  int passes = arg(argc, argv, 5, 120);
  float *d_phi = upload(random_reals<float>(volume, -1, 1)), *d_out = device_zeros<float>(volume);

  bool narrow = volume > 0 && volume <= INT_MAX;
  Divisor dx = {}, dy = {}, dz = {};
  if (narrow) dx = make_divisor(nx), dy = make_divisor(ny), dz = make_divisor(nz);
  for (int p = 0; p < passes; p++) {
    if (narrow)
      smear32<<<(volume + 255) / 256, 256>>>(d_phi, d_out, dx, dy, dz, nt, 0.01f);
    else
      smear<<<(volume + 255) / 256, 256>>>(d_phi, d_out, nx, ny, nz, nt, 0.01f);
    std::swap(d_phi, d_out);
  }
  report(download(d_phi, volume));
  return 0;
}
