// Rotates the three outer axes of a four-dimensional tensor again and again, with a strided copy of
// any rank. Changed: host-computed multipliers and 32-bit indices when every index is below 2^31,
// else the 64-bit kernel; bit-exact. other size: 29 53 41 67 20 result: f32 kind: 5
#include "case.h"

constexpr int MAX_DIMS = 6;

struct View {
  int ndim;
  int64_t size[MAX_DIMS], stride[MAX_DIMS];
};

__device__ int64_t offset_of(int64_t linear, const View &v) {
  int64_t offset = 0;
  for (int d = v.ndim - 1; d >= 0; --d) {
    offset += linear % v.size[d] * v.stride[d];
    linear /= v.size[d];
  }
  return offset;
}

template <typename scalar_t>
__global__ void make_contiguous(scalar_t *dst, const scalar_t *src, View view, int64_t numel) {
  const int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < numel) dst[i] = src[offset_of(i, view)];
}

struct Divisor { // exact for 1 <= d < 2^31 and numerators below 2^31
  unsigned d = 1, mul = 1u << 31, shift = 0;
  Divisor() = default;
  explicit Divisor(unsigned by) : d(by) {
    while ((1ull << shift) < d) shift++;
    mul = (unsigned)(((1ull << (31 + shift)) + d - 1) / d);
  }
  __device__ unsigned divide(unsigned v) const { return __umulhi(2 * v, mul) >> shift; }
};

struct View32 { // innermost axis first
  int ndim;
  Divisor size[MAX_DIMS];
  unsigned stride[MAX_DIMS];
};

template <typename scalar_t>
__global__ void make_contiguous32(scalar_t *dst, const scalar_t *src, View32 view, unsigned numel) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= numel) return;
  unsigned linear = i, offset = 0;
#pragma unroll
  for (int d = 0; d < MAX_DIMS; ++d) {
    if (d == view.ndim) break;
    const unsigned outer = view.size[d].divide(linear);
    offset += (linear - outer * view.size[d].d) * view.stride[d];
    linear = outer;
  }
  dst[i] = src[offset];
}

int main(int argc, char **argv) {
  int64_t shape[4] = {arg(argc, argv, 1, 32), arg(argc, argv, 2, 48), arg(argc, argv, 3, 56),
                      arg(argc, argv, 4, 60)};
  const int passes = arg(argc, argv, 5, 25), order[4] = {2, 0, 1, 3};
  const int64_t numel = shape[0] * shape[1] * shape[2] * shape[3];
  float *d_src = upload(random_reals<float>(numel, -1, 1)), *d_dst = device_zeros<float>(numel);

  for (int p = 0; p < passes; ++p) {
    const int64_t stride[4] = {shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1};
    View view = {};
    view.ndim = 4;
    for (int d = 0; d < 4; ++d) view.size[d] = shape[order[d]], view.stride[d] = stride[order[d]];
    if (numel > 0 &&
        numel <= INT_MAX) { // the view is a permutation, so its offsets are below numel too
      View32 narrow = {};
      narrow.ndim = view.ndim;
      for (int d = 0; d < view.ndim; ++d) {
        narrow.size[view.ndim - 1 - d] = Divisor(view.size[d]);
        narrow.stride[view.ndim - 1 - d] = view.stride[d];
      }
      make_contiguous32<<<(numel + 255) / 256, 256>>>(d_dst, d_src, narrow, numel);
    } else {
      make_contiguous<<<(numel + 255) / 256, 256>>>(d_dst, d_src, view, numel);
    }
    std::copy(view.size, view.size + 4, shape);
    std::swap(d_src, d_dst);
  }
  report(download(d_src, numel));
  return 0;
}
