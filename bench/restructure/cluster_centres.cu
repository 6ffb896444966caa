// Starting centres for several k-means restarts: the mean of each cluster of a random partition.
// other size: 170003 7 101 5
// result: f32
// kind: 2
#include "case.h"
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

template <class Real>
__global__ void accumulate(const Real *points, const int *label, int n, int dims, Real *sums,
                           int *members) {
  const int p = cg::this_grid().thread_rank();
  if (p >= n) return;
  const int c = label[p];
  for (int d = 0; d < dims; ++d) atomicAdd(&sums[c * dims + d], points[(size_t)d * n + p]);
  atomicAdd(&members[c], 1);
}

template <class Real> __global__ void divide(Real *sums, const int *members, int k, int dims) {
  const int e = cg::this_grid().thread_rank();
  if (e < k * dims && members[e / dims] > 0) sums[e] /= members[e / dims];
}

static int div_up(int a, int b) { return (a + b - 1) / b; }

int main(int argc, char **argv) {
  const int n = arg(argc, argv, 1, 262144), dims = arg(argc, argv, 2, 4),
            k = arg(argc, argv, 3, 128);
  const int restarts = arg(argc, argv, 4, 16), tpb = 256;
  float *d_points = upload(random_reals<float>((size_t)dims * n, -1, 2));
  int *d_label = upload(random_ints<int>((size_t)restarts * n, 0, k - 1));
  float *d_centres = device_zeros<float>((size_t)restarts * k * dims);
  int *d_members = device_zeros<int>((size_t)restarts * k);

  for (size_t r = 0; r < (size_t)restarts; ++r)
    accumulate<<<div_up(n, tpb), tpb>>>(d_points, d_label + r * n, n, dims,
                                        d_centres + r * k * dims, d_members + r * k);
  divide<<<div_up(restarts * k * dims, tpb), tpb>>>(d_centres, d_members, restarts * k, dims);
  report(download(d_centres, (size_t)restarts * k * dims));
  return 0;
}
