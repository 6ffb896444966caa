// Softmax over the keys of each row of scaled attention scores, repeated as in a timing loop.
// other size: 50021 141 5
// result: f32
// kind: 3
#include "case.h"

struct MaxOp {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};
struct SumOp {
  __device__ float operator()(float a, float b) const { return a + b; }
};

template <typename Op> __device__ float block_reduce(float value, float *scratch, Op op) {
  scratch[threadIdx.x] = value;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half)
      scratch[threadIdx.x] = op(scratch[threadIdx.x], scratch[threadIdx.x + half]);
    __syncthreads();
  }
  float result = scratch[0];
  __syncthreads();
  return result;
}

__global__ void softmax_rows(const float *scores, float *probs, int keys, float scale) {
  extern __shared__ float scratch[];
  const float *in = scores + (size_t)blockIdx.x * keys;
  float *out = probs + (size_t)blockIdx.x * keys;

  float top = -INFINITY;
  for (int k = threadIdx.x; k < keys; k += blockDim.x) top = fmaxf(top, in[k]);
  top = block_reduce(top, scratch, MaxOp());

  float total = 0.f;
  for (int k = threadIdx.x; k < keys; k += blockDim.x) total += expf((in[k] - top) * scale);
  total = block_reduce(total, scratch, SumOp());

  for (int k = threadIdx.x; k < keys; k += blockDim.x) out[k] = expf((in[k] - top) * scale) / total;
}

int main(int argc, char **argv) {
  int rows = arg(argc, argv, 1, 65536), keys = arg(argc, argv, 2, 96),
      repeats = arg(argc, argv, 3, 10);
  float *d_scores = upload(random_reals<float>((size_t)rows * keys, -16, 16));
  float *d_probs = device_zeros<float>((size_t)rows * keys);

  int block = 128;
  for (int r = 0; r < repeats; r++)
    softmax_rows<<<rows, block, block * sizeof(float)>>>(d_scores, d_probs, keys, 0.125f);
  report(download(d_probs, (size_t)rows * keys));
  return 0;
}
