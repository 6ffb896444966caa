// Euclidean distance from every query embedding to every reference embedding. Changed: tiles of
// queries and references in shared memory, and 4 by 4 distances per thread in registers; same
// order, bit-exact. other size: 1511 3089 53 result: f32 kind: 6
#include "case.h"

constexpr unsigned SIDE = 16, TILE = 4 * SIDE;

template <typename T>
__global__ void all_distances(const T *__restrict__ queries, size_t nq, const T *__restrict__ refs,
                              size_t nr, unsigned dim, T *__restrict__ dist) {
  __shared__ __align__(16) T qs[SIDE][TILE + 4], rs[SIDE][TILE + 4]; // [feature][embedding]
  const unsigned tx = threadIdx.x, ty = threadIdx.y;
  const size_t r0 = (size_t)blockIdx.x * TILE, q0 = (size_t)blockIdx.y * TILE;
  T acc[4][4] = {};
  for (unsigned f0 = 0; f0 < dim; f0 += SIDE) {
#pragma unroll
    for (unsigned pass = 0; pass < 4; ++pass) {
      const unsigned e = pass * SIDE + ty, f = f0 + tx;
      qs[tx][e] = q0 + e < nq && f < dim ? queries[(q0 + e) * dim + f] : T(0);
      rs[tx][e] = r0 + e < nr && f < dim ? refs[(r0 + e) * dim + f] : T(0);
    }
    __syncthreads();
#pragma unroll
    for (unsigned f = 0; f < SIDE; ++f)
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j) {
          const T diff = qs[f][4 * ty + i] - rs[f][4 * tx + j];
          acc[i][j] += diff * diff;
        }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 4; ++i)
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const size_t q = q0 + 4 * ty + i, r = r0 + 4 * tx + j;
      if (q < nq && r < nr) dist[q * nr + r] = sqrt(acc[i][j]);
    }
}

int main(int argc, char **argv) {
  const size_t nq = arg(argc, argv, 1, 2048), nr = arg(argc, argv, 2, 4096);
  const unsigned dim = arg(argc, argv, 3, 96);
  const float *d_queries = upload(random_reals<float>(nq * dim, -1, 1));
  const float *d_refs = upload(random_reals<float>(nr * dim, -1, 1));
  float *d_dist = device_zeros<float>(nq * nr);

  const dim3 block(SIDE, SIDE), grid((nr + TILE - 1) / TILE, (nq + TILE - 1) / TILE);
  all_distances<<<grid, block>>>(d_queries, nq, d_refs, nr, dim, d_dist);
  report(download(d_dist, nq * nr));
  return 0;
}
