// routes WAY: one kernel, whose data come and go in the way that is named.
#include <cstdio>
#include <string>
#include <vector>

constexpr int width = 64, height = 48, n = width * height;
constexpr size_t bytes = n * sizeof(float), row = width * sizeof(float);
__managed__ float managed_in[n], managed_out[n];
__device__ float device_in[n], device_out[n];

__global__ void magnitude(float *out, const float *in, int pitch) {
  if (!out) out = managed_out, in = managed_in;
  const int at = blockIdx.x * pitch + threadIdx.x;
  out[at] = 3 * fabsf(in[at]);
}

void fill(float *in) {
  for (int i = 0; i < n; i++) in[i] = 0.5f + (i * 37 % 101) / 7.0f;
}

int main(int, char **argv) {
  const std::string way = argv[1];
  std::vector<float> host_in(n), host_out(n);
  float *in = host_in.data(), *out = host_out.data(), *from, *to;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  const auto launch = [&](int pitch = width) { magnitude<<<height, width, 0, stream>>>(to, from, pitch); };
  if (way == "managed" || way == "mapped" || way == "variable") {
    if (way == "managed") cudaMallocManaged(&in, bytes), cudaMallocManaged(&out, bytes);
    if (way == "mapped") cudaMallocHost(&in, bytes), cudaMallocHost(&out, bytes);
    if (way == "variable") in = managed_in, out = managed_out;
    fill(from = in);
    to = way == "variable" ? nullptr : out;
    launch();
  } else if (way == "symbol") {
    fill(in);
    cudaGetSymbolAddress((void **)&from, device_in), cudaGetSymbolAddress((void **)&to, device_out);
    cudaMemcpyToSymbol(device_in, in, bytes);
    launch();
    cudaMemcpyFromSymbol(out, device_out, bytes);
  } else if (way == "pitched") {
    size_t pitch;
    fill(in);
    cudaMallocPitch(&from, &pitch, row, height), cudaMallocPitch(&to, &pitch, row, height);
    cudaMemcpy2D(from, pitch, in, row, row, height, cudaMemcpyDefault);
    launch(pitch / sizeof(float));
    cudaMemcpy2D(out, row, to, pitch, row, height, cudaMemcpyDefault);
  } else {
    cudaMallocHost(&in, bytes), cudaMallocHost(&out, bytes);
    fill(in);
    cudaMallocAsync(&from, bytes, stream), cudaMallocAsync(&to, bytes, stream);
    if (way == "graph") cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMemcpyAsync(from, in, bytes, cudaMemcpyHostToDevice, stream);
    launch();
    cudaMemcpyAsync(out, to, bytes, cudaMemcpyDeviceToHost, stream);
    if (way == "graph") {
      cudaGraph_t graph;
      cudaGraphExec_t instance;
      cudaStreamEndCapture(stream, &graph);
      cudaGraphInstantiate(&instance, graph);
      cudaGraphLaunch(instance, stream);
    }
    cudaFreeAsync(from, stream), cudaFreeAsync(to, stream);
  }
  const cudaError_t status = cudaStreamSynchronize(stream);
  printf("%g\n", out[n - 1]);
  return status != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
