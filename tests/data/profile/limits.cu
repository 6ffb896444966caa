// Kernels that each have one plain limit, which their names give.
#include <cstdio>
#include <vector>

constexpr int n = 1 << 22, side = 1024;
__constant__ float table[256];

__global__ void atomics_one_sum(const float *in, float *sum) {
  atomicAdd(sum, in[blockIdx.x * blockDim.x + threadIdx.x]);
}

__global__ void atomics_few_bins(const int *keys, int *bins) {
  atomicAdd(&bins[keys[blockIdx.x * blockDim.x + threadIdx.x] & 15], 1);
}

// No two lanes of a warp meet, but all warps do.
__global__ void atomics_of_whole_warps(int *bins) { atomicAdd(&bins[threadIdx.x % 32], 1); }

__global__ void atomics_in_shared(const int *keys, float *sums) {
  __shared__ float own[4];
  if (threadIdx.x < 4) own[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&own[keys[blockIdx.x * blockDim.x + threadIdx.x] & 3], 1.0f);
  __syncthreads();
  if (threadIdx.x < 4) sums[4 * blockIdx.x + threadIdx.x] = own[threadIdx.x];
}

__global__ void constant_memory_lookups(const int *keys, float *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 16; k++) sum += table[(keys[i] + 37 * k) & 255];
  out[i] = sum;
}

__global__ void instructions_with_one_constant(const float *in, float *out, int trips) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i];
  for (int k = 0; k < trips; k++) x = x * x * 0.25f + table[k & 255];
  out[i] = x;
}

__global__ void grid_of_four_blocks(const float *in, float *out) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n / 4; i += 1024) sum += sqrtf(in[i]);
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

__global__ void launch_of_next_to_nothing(float *out) { out[threadIdx.x] += 1; }

// Its buffers are far larger than what it touches.
__global__ void sectors_of_a_small_table(const int *keys, const float *large, float *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 8; k++) sum += large[(keys[i] + 4099 * k) & 8191];
  out[i] = sum;
}

// Its atomics do not contend.
__global__ void spread_atomics(const float *in, float *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&out[i], in[i]);
}

__global__ void matrix_product(const float *a, const float *b, float *c) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < side; k++) sum += a[y * side + k] * b[k * side + x];
  c[y * side + x] = sum;
}

template <typename T> T *upload(const std::vector<T> &host) {
  T *device;
  cudaMalloc(&device, host.size() * sizeof(T));
  cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  return device;
}

int main() {
  std::vector<int> host_keys(n);
  for (int i = 0; i < n; i++) host_keys[i] = i * 2654435761u >> 13 ^ i * 40503u >> 7;
  const std::vector<float> ones(n, 1), square(side * side, 1);
  cudaMemcpyToSymbol(table, ones.data(), sizeof table);
  int *keys = upload(host_keys), *bins = upload(std::vector<int>(16));
  float *in = upload(ones), *out = upload(ones), *few = upload(std::vector<float>(1024));
  atomics_one_sum<<<n / 256, 256>>>(in, few);
  atomics_few_bins<<<n / 256, 256>>>(keys, bins);
  atomics_of_whole_warps<<<n / 256, 256>>>(upload(std::vector<int>(32)));
  atomics_in_shared<<<n / 256, 256>>>(keys, out);
  constant_memory_lookups<<<n / 256, 256>>>(keys, out);
  instructions_with_one_constant<<<n / 256, 256>>>(in, out, 256);
  grid_of_four_blocks<<<4, 256>>>(in, few);
  launch_of_next_to_nothing<<<1, 32>>>(few);
  sectors_of_a_small_table<<<n / 256, 256>>>(keys, upload(std::vector<float>(16 * n)), out);
  spread_atomics<<<n / 256, 256>>>(in, out);
  matrix_product<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(upload(square), upload(square), upload(square));
  puts(cudaDeviceSynchronize() == cudaSuccess ? "PASS" : "FAIL");
}
