// Histogram of the distances between all pairs of atoms in a periodic box.
// other size: 4999 77
// result: u32
// kind: 2
#include "case.h"

typedef unsigned int count_t;

__device__ __forceinline__ float nearest_image(float d, float box) {
  return d - box * rintf(d / box);
}

__global__ void count_pairs(const float3 *pos, int natoms, float box, float bin_width, int nbins,
                            count_t *hist) {
  int a, b;
  a = blockIdx.x * blockDim.x + threadIdx.x;
  if (a >= natoms - 1) return;
  float3 p = pos[a];
  for (b = a + 1; b < natoms; b++) {
    float dx = nearest_image(pos[b].x - p.x, box);
    float dy = nearest_image(pos[b].y - p.y, box);
    float dz = nearest_image(pos[b].z - p.z, box);
    int bin = (int)(norm3df(dx, dy, dz) / bin_width);
    if (bin >= nbins) continue;
    atomicAdd(hist + bin, 2); // the pair counts for both atoms
  }
}

int main(int argc, char **argv) {
  int natoms = arg(argc, argv, 1, 8192), nbins = arg(argc, argv, 2, 48);
  const float box = 32.0f;
  std::vector<float> xyz = random_reals<float>(3 * (size_t)natoms, 0, box);
  std::vector<float3> pos(natoms);
  for (size_t a = 0; a < pos.size(); a++)
    pos[a] = make_float3(xyz[3 * a], xyz[3 * a + 1], xyz[3 * a + 2]);
  float3 *d_pos = upload(pos);
  count_t *d_hist = device_zeros<count_t>(nbins);

  int nthreads = 64, nblocks = (int)ceil(natoms / (double)nthreads);
  count_pairs<<<nblocks, nthreads>>>(d_pos, natoms, box, 0.5f * box / nbins, nbins, d_hist);
  report(download(d_hist, nbins));
  return 0;
}
