// Rotates the three outer axes of a four-dimensional tensor again and again, with a strided copy of
// any rank.
// other size: 29 53 41 67 20
// result: f32
// kind: 5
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
    make_contiguous<<<(numel + 255) / 256, 256>>>(d_dst, d_src, view, numel);
    std::copy(view.size, view.size + 4, shape);
    std::swap(d_src, d_dst);
  }
  report(download(d_src, numel));
  return 0;
}
