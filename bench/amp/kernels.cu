#include "workloads.h"

__global__ void product(const float *a, const float *b, float *c, int side) {
  __shared__ float left[product_tile][product_tile], right[product_tile][product_tile];
  const int y = threadIdx.y, x = threadIdx.x;
  const int row = blockIdx.y * product_tile + y, column = blockIdx.x * product_tile + x;
  float sum = 0;
  for (int start = 0; start < side; start += product_tile) {
    left[y][x] = a[row * side + start + x];
    right[y][x] = b[(start + y) * side + column];
    __syncthreads();
    for (int k = 0; k < product_tile; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * side + column] = sum;
}

__global__ void reduction(const float *terms, float *sums) {
  __shared__ float part[row_tile];
  const int x = threadIdx.x;
  part[x] = terms[blockIdx.x * row_tile + x];
  __syncthreads();
  for (int half = row_tile / 2; half > 0; half /= 2) {
    if (x < half) part[x] += part[x + half];
    __syncthreads();
  }
  if (x == 0) sums[blockIdx.x] = part[0];
}

__global__ void bodies(const float4 *positions, float4 *pulls, int count) {
  __shared__ float4 near[row_tile];
  const int i = blockIdx.x * row_tile + threadIdx.x;
  const float4 own = positions[i];
  float x = 0, y = 0, z = 0;
  for (int start = 0; start < count; start += row_tile) {
    near[threadIdx.x] = positions[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < row_tile; j++) {
      const float4 other = near[j];
      const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
      const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
      const float pull = other.w * inverse * inverse * inverse;
      x += dx * pull;
      y += dy * pull;
      z += dz * pull;
    }
    __syncthreads();
  }
  pulls[i] = make_float4(x, y, z, 0);
}

float *upload(const Floats &values) {
  float *data = nullptr;
  cudaMalloc(&data, values.size() * sizeof(float));
  cudaMemcpy(data, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
  return data;
}

template <class Launch> Floats measure(const char *name, size_t count, Launch launch) {
  Floats result(count);
  float *out = upload(result);
  time_kernel(name, [&] { launch(out); }, cudaDeviceSynchronize);
  cudaMemcpy(result.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost);
  return result;
}

int main(int, char **arguments) {
  const Workloads work(arguments);
  const float *a = upload(work.a), *b = upload(work.b), *terms = upload(work.terms);
  const float4 *positions = reinterpret_cast<float4 *>(upload(work.positions));
  const int tiles = work.side / product_tile;
  work.check_product(measure("product", work.a.size(), [&](float *out) {
    product<<<dim3(tiles, tiles), dim3(product_tile, product_tile)>>>(a, b, out, work.side);
  }));
  work.check_sums(measure("reduction", work.length / row_tile, [&](float *out) {
    reduction<<<work.length / row_tile, row_tile>>>(terms, out);
  }));
  work.check_pulls(measure("n-body", work.positions.size(), [&](float *out) {
    bodies<<<work.bodies / row_tile, row_tile>>>(positions, reinterpret_cast<float4 *>(out),
                                                 work.bodies);
  }));
}
