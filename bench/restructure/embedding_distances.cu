// Euclidean distance from every query embedding to every reference embedding.
// other size: 1511 3089 53
// result: f32
// kind: 6
#include "case.h"

template <typename T> __device__ inline T squared_distance(const T *a, const T *b, unsigned dim) {
  T acc = T(0);
  for (unsigned f = 0; f < dim; ++f) {
    const T diff = a[f] - b[f];
    acc += diff * diff;
  }
  return acc;
}

template <typename T>
__global__ void all_distances(const T *__restrict__ queries, size_t nq, const T *__restrict__ refs,
                              size_t nr, unsigned dim, T *__restrict__ dist) {
  const size_t r = blockIdx.x * blockDim.x + threadIdx.x;
  const size_t q = blockIdx.y * blockDim.y + threadIdx.y;
  if (q >= nq || r >= nr) return;
  dist[q * nr + r] = sqrt(squared_distance(queries + q * dim, refs + r * dim, dim));
}

int main(int argc, char **argv) {
  const size_t nq = arg(argc, argv, 1, 2048), nr = arg(argc, argv, 2, 4096);
  const unsigned dim = arg(argc, argv, 3, 96);
  const float *d_queries = upload(random_reals<float>(nq * dim, -1, 1));
  const float *d_refs = upload(random_reals<float>(nr * dim, -1, 1));
  float *d_dist = device_zeros<float>(nq * nr);

  const dim3 block(32, 8), grid((nr + 31) / 32, (nq + 7) / 8);
  all_distances<<<grid, block>>>(d_queries, nq, d_refs, nr, dim, d_dist);
  report(download(d_dist, nq * nr));
  return 0;
}
