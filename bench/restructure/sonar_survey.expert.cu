// Summary of a sonar survey: the mean and longest leg of the ship's track, and the mean and least
// depth. Changed: both loops are spread over many blocks, whose partial results a second kernel
// folds; reorders float sums. other size: 21013 3000017 result: f64 kind: 1
#include "case.h"
#include <cub/block/block_reduce.cuh>

struct Least {
  __device__ double operator()(double a, double b) const { return b < a ? b : a; }
};

struct Greatest {
  __device__ double operator()(double a, double b) const { return fmax(a, b); }
};

// Stores the block's sum, divided by count, and its extreme.
template <class Op>
__device__ void store_block(double total, double extreme, Op op, long count, double *out) {
  using Reduce = cub::BlockReduce<double, 256>;
  __shared__ Reduce::TempStorage scratch;
  total = Reduce(scratch).Sum(total);
  __syncthreads();
  extreme = Reduce(scratch).Reduce(extreme, op);
  if (threadIdx.x == 0) out[0] = total / count, out[1] = extreme;
}

__global__ void track_legs(const double *east, const double *north, long fixes, double *partial) {
  double length = 0.0, longest = 0.0;
  for (long i = 1 + blockIdx.x * 256L + threadIdx.x; i < fixes; i += gridDim.x * 256L) {
    double de = east[i] - east[i - 1], dn = north[i] - north[i - 1];
    double leg = sqrt(de * de + dn * dn);
    length += leg;
    longest = fmax(longest, leg);
  }
  store_block(length, longest, Greatest(), 1, partial + 2 * blockIdx.x);
}

__global__ void depth_summary(const float *depth, long n, double *partial) {
  double total = 0.0, least = INFINITY;
  for (long i = blockIdx.x * 256L + threadIdx.x; i < n; i += gridDim.x * 256L) {
    total += depth[i];
    if (depth[i] < least) least = depth[i];
  }
  store_block(total, least, Least(), 1, partial + 2 * blockIdx.x);
}

template <class Op>
__global__ void fold(const double *partial, int blocks, Op op, long count, double *out) {
  double total = 0.0, extreme = partial[1];
  for (int b = threadIdx.x; b < blocks; b += 256)
    total += partial[2 * b], extreme = op(extreme, partial[2 * b + 1]);
  store_block(total, extreme, op, count, out);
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

  int sms;
  CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  int track_blocks = (int)std::min(fixes / 256 + 1, 8L * sms),
      depth_blocks = (int)std::min(soundings / 256 + 1, 8L * sms);
  double *d_partial = device_zeros<double>(2 * 8 * sms);
  track_legs<<<track_blocks, 256>>>(d_east, d_north, fixes, d_partial);
  fold<<<1, 256>>>(d_partial, track_blocks, Greatest(), fixes - 1, d_out);
  depth_summary<<<depth_blocks, 256>>>(d_depth, soundings, d_partial);
  fold<<<1, 256>>>(d_partial, depth_blocks, Least(), soundings, d_out + 2);
  report(download(d_out, 4));
  return 0;
}
