// Summary of a sonar survey: the mean and longest leg of the ship's track, and the mean and least
// depth.
// other size: 21013 3000017
// result: f64
// kind: 1
#include "case.h"
#include <cub/block/block_reduce.cuh>

struct Least {
  __device__ double operator()(double a, double b) const { return b < a ? b : a; }
};

__global__ void track_legs(const double *east, const double *north, long fixes, double *out) {
  double length = 0.0, longest = 0.0;
  for (long i = 1; i < fixes; ++i) {
    double de = east[i] - east[i - 1], dn = north[i] - north[i - 1];
    double leg = sqrt(de * de + dn * dn);
    length += leg;
    longest = fmax(longest, leg);
  }
  out[0] = length / (fixes - 1);
  out[1] = longest;
}

__global__ void depth_summary(const float *depth, long n, double *out) {
  using Reduce = cub::BlockReduce<double, 256>;
  __shared__ Reduce::TempStorage scratch;
  double total = 0.0, least = INFINITY;
  for (long i = threadIdx.x; i < n; i += blockDim.x) {
    total += depth[i];
    if (depth[i] < least) least = depth[i];
  }
  total = Reduce(scratch).Sum(total);
  __syncthreads();
  least = Reduce(scratch).Reduce(least, Least());
  if (threadIdx.x == 0) {
    out[0] = total / n;
    out[1] = least;
  }
}

int main(int argc, char **argv) {
  long fixes = arg(argc, argv, 1, 30000), soundings = arg(argc, argv, 2, 4194304);
  std::vector<double> east = random_reals<double>(fixes, 0, 30),
                      north = random_reals<double>(fixes, -20, 20);
  for (long i = 1; i < fixes; ++i) east[i] += east[i - 1], north[i] += north[i - 1];
  std::vector<float> depth = random_reals<float>(soundings, 20, 60);
  depth[soundings / 3 * 2] = 11.5f; // a wreck
  double *d_east = upload(east), *d_north = upload(north), *d_out = device_zeros<double>(4);
  float *d_depth = upload(depth);

  track_legs<<<1, 1>>>(d_east, d_north, fixes, d_out);
  depth_summary<<<1, 256>>>(d_depth, soundings, d_out + 2);
  report(download(d_out, 4));
  return 0;
}
