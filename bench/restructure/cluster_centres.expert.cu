// Starting centres for several k-means restarts: the mean of each cluster of a random partition.
// Changed: sums and counts are private to a block in shared memory (global atomics if they do not
// fit), on a grid sized to the device; reorders float sums. other size: 170003 7 101 5 result: f32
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

template <class Real>
__global__ void accumulate_private(const Real *points, const int *label, int n, int dims, int k,
                                   Real *sums, int *members) {
  extern __shared__ __align__(8) unsigned char table[];
  Real *s_sums = reinterpret_cast<Real *>(table);
  int *s_members = reinterpret_cast<int *>(s_sums + k * dims);
  for (int e = threadIdx.x; e < k * dims; e += blockDim.x) s_sums[e] = 0;
  for (int c = threadIdx.x; c < k; c += blockDim.x) s_members[c] = 0;
  __syncthreads();
  for (long p = cg::this_grid().thread_rank(); p < n; p += cg::this_grid().size()) {
    const int c = label[p];
    for (int d = 0; d < dims; ++d) atomicAdd(&s_sums[c * dims + d], points[(size_t)d * n + p]);
    atomicAdd(&s_members[c], 1);
  }
  __syncthreads();
  for (int e = threadIdx.x; e < k * dims; e += blockDim.x)
    if (s_sums[e] != 0) atomicAdd(&sums[e], s_sums[e]);
  for (int c = threadIdx.x; c < k; c += blockDim.x)
    if (s_members[c] != 0) atomicAdd(&members[c], s_members[c]);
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

  int sms;
  CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  const size_t table = k * (dims * sizeof(float) + sizeof(int));
  for (size_t r = 0; r < (size_t)restarts; ++r) {
    float *sums = d_centres + r * k * dims;
    if (table <= 48 * 1024)
      accumulate_private<<<std::min(div_up(n, 1024), sms), 1024, table>>>(
          d_points, d_label + r * n, n, dims, k, sums, d_members + r * k);
    else
      accumulate<<<div_up(n, tpb), tpb>>>(d_points, d_label + r * n, n, dims, sums,
                                          d_members + r * k);
  }
  divide<<<div_up(restarts * k * dims, tpb), tpb>>>(d_centres, d_members, restarts * k, dims);
  report(download(d_centres, (size_t)restarts * k * dims));
  return 0;
}
