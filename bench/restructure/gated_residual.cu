// Adds a rectified branch to a residual stream of half-precision activations, with another gate at
// each layer.
// other size: 4000037 45
// result: f32
// kind: 7
#include "case.h"
#include <cuda_fp16.h>

struct GatedAdd {
  float gate;
  __device__ __half operator()(__half x, __half branch) const {
    return __float2half(fmaf(gate, fmaxf(__half2float(branch), 0.0f), __half2float(x)));
  }
};

template <typename T, typename F>
__global__ void binary_inplace(T *__restrict__ x, const T *__restrict__ y, int64_t n, F f) {
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) {
    x[i] = f(x[i], y[i]);
  }
}

template <typename T, typename F>
void launch_binary(T *x, const T *y, int64_t n, F f, cudaStream_t stream) {
  constexpr int kThreads = 256;
  binary_inplace<<<(n + kThreads - 1) / kThreads, kThreads, 0, stream>>>(x, y, n, f);
}

static __half *random_halves(int64_t n) {
  std::vector<float> v = random_reals<float>(n, -2, 2);
  return upload(std::vector<__half>(v.begin(), v.end()));
}

int main(int argc, char **argv) {
  const int64_t n = arg(argc, argv, 1, 6291456);
  const int layers = arg(argc, argv, 2, 64);
  __half *d_x = random_halves(n), *d_branch = random_halves(n);

  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  for (int l = 0; l < layers; ++l)
    launch_binary(d_x, d_branch, n, GatedAdd{0.1f * cosf(0.3f * l)}, stream);
  CHECK(cudaStreamSynchronize(stream));
  std::vector<__half> x = download(d_x, n);
  report(std::vector<float>(x.begin(), x.end()));
  return 0;
}
