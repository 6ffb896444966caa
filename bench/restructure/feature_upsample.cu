// Enlarges NCHW feature maps by a whole factor with nearest neighbours and scales each channel, in
// a timing loop.
// other size: 5 37 43 59 3 21
// result: f32
// kind: 5
#include "case.h"

#define CUDA_KERNEL_LOOP(i, n)                                                                     \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
const int CUDA_NUM_THREADS = 512;
inline int GET_BLOCKS(const int n) { return (n + CUDA_NUM_THREADS - 1) / CUDA_NUM_THREADS; }

template <typename Dtype>
__global__ void UpsampleForward(const int count, const Dtype *const input, const Dtype *const gain,
                                const int channels, const int out_h, const int out_w,
                                const int factor, Dtype *const output) {
  CUDA_KERNEL_LOOP(index, count) {
    const int x = index % out_w;
    const int y = (index / out_w) % out_h;
    const int c = (index / out_w / out_h) % channels;
    const int n = index / out_w / out_h / channels;
    const int in_h = out_h / factor, in_w = out_w / factor;
    output[index] = gain[c] * input[((n * channels + c) * in_h + y / factor) * in_w + x / factor];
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
        count, d_input, d_gain, channels, height * factor, width * factor, factor, d_output);
  report(download(d_output, count));
  return 0;
}
