// Each kernel reaches its data another way. A replay must find all of it, or refuse the kernel.
#include <cstdio>
#include <cstdlib>
#include <vector>

__constant__ float weights[8];
__device__ int calls;
__device__ float table[1024];
struct View { float *data; int size; };

namespace {
__global__ void through_variables(float *v, int n, int taps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0) calls += 1;
  if (i >= n) return;
  for (int t = 0; t < taps; t++) v[i] += weights[t] * table[(i + t) % 1024];
}
}
__global__ void through_struct(View view, int stride) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < view.size) view.data[i] += i % stride;
}
__global__ void through_buffer(float **rows, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) rows[1][i] += rows[0][i];
}
__global__ void into_variable(float *slots) { slots[threadIdx.x] += 1; }
__global__ void in_any_order(int *next, int *order) { order[atomicAdd(next, 1)] = blockIdx.x * blockDim.x + threadIdx.x; }
__global__ void on_pinned(float *v) { v[threadIdx.x] = 1; }
__global__ void in_graph(float *v) { v[threadIdx.x] += 1; }
__global__ void by_texture(float *v, cudaTextureObject_t t) { v[threadIdx.x] += tex1Dfetch<float>(t, threadIdx.x); }

int main() {
  const int n = 1 << 20;
  std::vector<float> host(n);
  for (float &x : host) x = rand() / float(RAND_MAX);
  float *a, *b, *managed, *pooled, **rows, *pinned, *slots;
  int *next, *order;
  cudaMalloc(&a, n * 4);
  cudaMalloc(&b, n * 4);
  cudaMallocManaged(&managed, n * 4);
  cudaMallocAsync(&pooled, n * 4, 0);
  cudaMalloc(&rows, 16);
  cudaMalloc(&next, 4);
  cudaMalloc(&order, n * 4);
  cudaMallocHost(&pinned, 1024);
  for (float *v : {a, b, managed, pooled}) cudaMemcpy(v, host.data(), n * 4, cudaMemcpyDefault);
  float *both[] = {pooled, b};
  cudaMemcpy(rows, both, 16, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(weights, host.data(), sizeof weights);
  cudaMemcpyToSymbol(table, host.data(), sizeof table);
  cudaGetSymbolAddress((void **)&slots, table);
  cudaMemset(next, 0, 4);

  for (int pass = 0; pass < 5; pass++) through_variables<<<n / 256, 256>>>(a, n, 8);
  for (int stride = 1; stride <= 40; stride++) through_struct<<<n / 256, 256>>>({managed + 64, n - 64}, stride);
  through_buffer<<<n / 256, 256>>>(rows, n);
  into_variable<<<1, 64>>>(slots + 3);
  in_any_order<<<n / 256, 256>>>(next, order);
  on_pinned<<<1, 64>>>(pinned);

  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {b, cudaCreateChannelDesc<float>(), 1024};
  cudaTextureDesc sampling = {};
  cudaTextureObject_t texture;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  by_texture<<<1, 64>>>(a, texture);

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  in_graph<<<1, 64, 0, stream>>>(a);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph);
  for (int pass = 0; pass < 3; pass++) cudaGraphLaunch(instance, stream);

  int counted = 0;
  bool ok = cudaDeviceSynchronize() == cudaSuccess;
  cudaMemcpyFromSymbol(&counted, calls, 4);
  cudaDeviceReset();
  puts(ok && counted == 5 ? "PASS" : "FAIL");
}
