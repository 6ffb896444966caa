// Each row of activations is scaled to a root mean square of one, and weighted: one warp a row.
#include "host.h"

template <typename T>
__global__ void rms_norm(T *out, const T *in, const T *weights, int rows, int columns) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  T sum = 0;
  for (int k = threadIdx.x; k < columns; k += 32) {
    T value = in[row * columns + k];
    sum += value * value;
  }
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  T scale = 1 / sqrt(sum / columns + T(1e-5));
  for (int k = threadIdx.x; k < columns; k += 32)
    out[row * columns + k] = in[row * columns + k] * scale * weights[k];
}

int main(int argc, char **argv) {
  int rows = scaled(32768, argc, argv), columns = 768;
  auto values = random_values<float>(rows * columns, -2, 2);
  auto weights = random_values<float>(columns, 0.5, 1.5);
  float *out = zeros_on_device<float>(values.size());
  float *in = to_device(values), *weight = to_device(weights);
  for (int i = 0; i < repeats; i++)
    rms_norm<<<blocks_for(rows, 4), dim3(32, 4)>>>(out, in, weight, rows, columns);

  return verdict(out, values.size(), 1e-5, [&](int i) {
    double sum = 0;
    for (int k = 0; k < columns; k++) sum += std::pow(values[i - i % columns + k], 2);
    return values[i] * weights[i % columns] / std::sqrt(sum / columns + 1e-5);
  });
}
