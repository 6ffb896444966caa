// Each kernel reaches its data another way. A replay must find all of it, or refuse the kernel.
#include <cooperative_groups.h>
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
__global__ void by_array(float *v, cudaTextureObject_t t) { v[threadIdx.x] += tex2D<float>(t, threadIdx.x * 0.3f, 2.7f); }
__global__ void by_surface(cudaSurfaceObject_t s) { surf2Dwrite(1.0f, s, 4 * threadIdx.x, 0); }
__global__ void in_changed_graph(float *v, int step) { v[threadIdx.x] += step; }
__global__ void in_cluster(float *v, int step) { v[blockIdx.x * blockDim.x + threadIdx.x] += step; }
__global__ void cooperating(float *v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float other = v[(i + 300) % n];
  cooperative_groups::this_grid().sync();
  v[i] = other;
}
__global__ void adding_floats(float *sums, const float *v, int bins) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&sums[i % bins], v[i]);
}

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

  cudaResourceDesc texels = {cudaResourceTypeArray};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaMallocArray(&texels.res.array.array, &format, 64, 8, cudaArraySurfaceLoadStore);
  cudaMemcpy2DToArray(texels.res.array.array, 0, 0, host.data(), 256, 256, 8, cudaMemcpyHostToDevice);
  sampling.filterMode = cudaFilterModeLinear;
  cudaCreateTextureObject(&texture, &texels, &sampling, nullptr);
  by_array<<<1, 64>>>(a, texture);
  cudaSurfaceObject_t surface;
  cudaCreateSurfaceObject(&surface, &texels);
  by_surface<<<1, 64>>>(surface);

  int major = 0, size = 1024;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config = {4, 256, 0, nullptr, &cluster, major >= 9 ? 1u : 0u};
  cudaLaunchKernelEx(&config, in_cluster, a, 1000);
  void *arguments[] = {&a, &size};
  cudaLaunchCooperativeKernel(cooperating, 4, 256, arguments);
  adding_floats<<<n / 256, 256>>>(a, b, 1000);

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  in_graph<<<1, 64, 0, stream>>>(a);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph);
  for (int pass = 0; pass < 3; pass++) cudaGraphLaunch(instance, stream);

  int step = 1000;
  void *stepping[] = {&a, &step};
  const cudaKernelNodeParams node = {(void *)in_changed_graph, 1, 64, 0, stepping};
  cudaGraphNode_t handle;
  cudaGraphCreate(&graph, 0);
  cudaGraphAddKernelNode(&handle, graph, nullptr, 0, &node);
  cudaGraphInstantiate(&instance, graph);
  for (; step < 1003; step++) {
    cudaGraphExecKernelNodeSetParams(instance, handle, &node);
    cudaGraphLaunch(instance, stream);
  }

  int counted = 0;
  bool ok = cudaDeviceSynchronize() == cudaSuccess;
  cudaMemcpyFromSymbol(&counted, calls, 4);
  cudaDeviceReset();
  puts(ok && counted == 5 ? "PASS" : "FAIL");
}
