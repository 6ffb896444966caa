// Pressure in a room with a varying speed of sound, after leapfrog steps of the wave equation.
// Changed: x walks k and z walks i, in blocks of 32 by 4 by 2, with more launches if i passes the
// grid limit; same arithmetic. other size: 131 173 149 9 result: f64 kind: 4
#include "case.h"

using real_t = double;

struct Mesh {
  int ni, nj, nk;
  __host__ __device__ size_t at(int i, int j, int k) const { return ((size_t)i * nj + j) * nk + k; }
};

// Overwrites the older field with the next one.
__global__ void leapfrog(const Mesh g, const real_t *__restrict__ courant2,
                         const real_t *__restrict__ p, real_t *__restrict__ older, int first_i) {
  int i = first_i + blockIdx.z * blockDim.z + threadIdx.z;
  int j = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  int k = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= g.ni - 1) return;
  if (j >= g.nj - 1) return;
  if (k >= g.nk - 1) return;
  size_t c = g.at(i, j, k);
  real_t laplacian = p[g.at(i - 1, j, k)] + p[g.at(i + 1, j, k)] + p[g.at(i, j - 1, k)] +
                     p[g.at(i, j + 1, k)] + p[g.at(i, j, k - 1)] + p[g.at(i, j, k + 1)] - 6 * p[c];
  older[c] = 2 * p[c] - older[c] + courant2[c] * laplacian;
}

int main(int argc, char **argv) {
  Mesh g = {(int)arg(argc, argv, 1, 192), (int)arg(argc, argv, 2, 160),
            (int)arg(argc, argv, 3, 160)};
  int steps = arg(argc, argv, 4, 16);
  size_t cells = g.at(g.ni, 0, 0);
  std::vector<real_t> start = random_reals<real_t>(cells, -1, 1);
  real_t *d_p = upload(start), *d_older = upload(start);
  real_t *d_courant2 = upload(random_reals<real_t>(cells, 0.1, 0.25));

  dim3 threads(32, 4, 2), blocks;
  blocks.x = (g.nk + threads.x - 1) / threads.x;
  blocks.y = (g.nj + threads.y - 1) / threads.y;
  for (int t = 0; t < steps; t++) {
    for (long first = 1; first < g.ni - 1; first += 65535L * threads.z) {
      blocks.z = std::min((g.ni - 2 - first) / threads.z + 1, 65535L);
      leapfrog<<<blocks, threads>>>(g, d_courant2, d_p, d_older, (int)first);
    }
    std::swap(d_p, d_older);
  }
  report(download(d_p, cells));
  return 0;
}
