// Velocity that a cloud of point vortices induces at each of them, on top of a free stream.
// Changed: the velocity and own position kept in registers, the other vortices staged through
// shared memory; same order. other size: 9973 result: f64 kind: 6
#include "case.h"

#ifndef REAL
#define REAL double
#endif
#define WG 96
#define TILE (4 * WG)

typedef struct {
  REAL x, y, circulation;
} Vortex;
typedef struct {
  REAL u, v;
} Velocity;

__device__ void induce(const Vortex *at, const Vortex *by, REAL core2, Velocity *vel) {
  REAL dx = at->x - by->x, dy = at->y - by->y;
  REAL swirl = by->circulation / (core2 + dx * dx + dy * dy);
  vel->u -= swirl * dy;
  vel->v += swirl * dx;
}

__global__ void biot_savart(const Vortex *cloud, Velocity *vel, long n, REAL core2,
                            REAL free_stream) {
  __shared__ Vortex staged[TILE];
  long self = (long)blockIdx.x * WG + threadIdx.x;
  Vortex me = cloud[min(self, n - 1)];
  Velocity sum = {free_stream, 0};
  for (long base = 0; base < n; base += TILE) {
    int count = (int)min(n - base, (long)TILE);
    for (int j = threadIdx.x; j < count; j += WG) staged[j] = cloud[base + j];
    __syncthreads();
    int own = self >= base && self < base + count ? (int)(self - base) : -1;
#pragma unroll 4
    for (int j = 0; j < count; j++)
      if (j != own) induce(&me, &staged[j], core2, &sum);
    __syncthreads();
  }
  if (self < n) vel[self] = sum;
}

int main(int argc, char **argv) {
  long n = arg(argc, argv, 1, 12288);
  std::vector<REAL> r = random_reals<REAL>(3 * n, -1, 1), out;
  std::vector<Vortex> cloud(n);
  for (long i = 0; i < n; i++) cloud[i] = {5 * r[3 * i], 5 * r[3 * i + 1], r[3 * i + 2] / 100};
  Vortex *d_cloud = upload(cloud);
  Velocity *d_vel = device_zeros<Velocity>(n);

  biot_savart<<<(n + WG - 1) / WG, WG>>>(d_cloud, d_vel, n, 0.01, 1.0);

  for (const Velocity &w : download(d_vel, n)) out.push_back(w.u), out.push_back(w.v);
  report(out);
  return 0;
}
