// Enlarges NCHW feature maps by a whole factor with nearest neighbours and scales each channel, in
// a timing loop. Changed: every division uses a multiplier from the host; bit-exact. other size: 5
// 37 43 59 3 21 result: f32 kind: 5
#include "case.h"

#define CUDA_KERNEL_LOOP(i, n)                                                                     \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
const int CUDA_NUM_THREADS = 512;
inline int GET_BLOCKS(const int n) { return (n + CUDA_NUM_THREADS - 1) / CUDA_NUM_THREADS; }

struct Divisor { // exact for 1 <= d < 2^31 and numerators below 2^31
  unsigned d = 1, mul = 1u << 31, shift = 0;
  Divisor() = default;
  explicit Divisor(unsigned by) : d(by) {
    while ((1ull << shift) < d) shift++;
    mul = (unsigned)(((1ull << (31 + shift)) + d - 1) / d);
  }
  __device__ unsigned divide(unsigned v) const { return __umulhi(2 * v, mul) >> shift; }
};

template <typename Dtype>
__global__ void UpsampleForward(const int count, const Dtype *const input, const Dtype *const gain,
                                const Divisor channels, const Divisor out_h, const Divisor out_w,
                                const Divisor factor, Dtype *const output) {
  CUDA_KERNEL_LOOP(index, count) {
    const int line = out_w.divide(index), x = index - line * out_w.d;
    const int map = out_h.divide(line), y = line - map * out_h.d;
    const int c = map - channels.divide(map) * channels.d;
    const int in_h = factor.divide(out_h.d), in_w = factor.divide(out_w.d);
    output[index] = gain[c] * input[(map * in_h + factor.divide(y)) * in_w + factor.divide(x)];
  }
}

int main(int argc, char **argv) {
  const int batch = arg(argc, argv, 1, 8), channels = arg(argc, argv, 2, 64);
  const int height = arg(argc, argv, 3, 56), width = arg(argc, argv, 4, 56);
  const int factor = arg(argc, argv, 5, 2), repeats = arg(argc, argv, 6, 30);
  const int inputs = batch * channels * height * width, count = inputs * factor * factor;
  float *d_input = upload(random_reals<float>(inputs, -1, 1));
  float *d_gain = upload(random_reals<float>(channels, 0.5, 1.5));
  float *d_output = device_zeros<float>(count);

  for (int r = 0; r < repeats; ++r)
    UpsampleForward<float><<<GET_BLOCKS(count), CUDA_NUM_THREADS>>>(
        count, d_input, d_gain, Divisor(channels), Divisor(height * factor),
        Divisor(width * factor), Divisor(factor), d_output);
  report(download(d_output, count));
  return 0;
}
