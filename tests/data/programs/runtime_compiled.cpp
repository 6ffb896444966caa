// A kernel in a string, which NVRTC compiles when the program runs.
#include <cstdio>
#include <cuda.h>
#include <nvrtc.h>
#include <vector>

const char *source = R"(
extern "C" __global__ void wrapped_sum(int *out, int length, int terms) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
  for (int k = 0; k < terms; k++) sum += (i + k * k) % length;
  out[i] = sum;
}
)";

int main() {
  CUdevice device;
  CUcontext context;
  int major = 0, minor = 0;
  cuInit(0);
  cuDeviceGet(&device, 0);
  cuDevicePrimaryCtxRetain(&context, device);
  cuCtxSetCurrent(context);
  cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);

  char target[32];
  snprintf(target, sizeof target, "-arch=sm_%d%d", major, minor);
  const char *options[] = {target};
  nvrtcProgram program;
  size_t size = 0;
  nvrtcCreateProgram(&program, source, "kernel.cu", 0, nullptr, nullptr);
  nvrtcCompileProgram(program, 1, options);
  nvrtcGetCUBINSize(program, &size);
  std::vector<char> cubin(size);
  nvrtcGetCUBIN(program, cubin.data());

  CUmodule module;
  CUfunction kernel;
  CUdeviceptr out;
  int threads = 1 << 20, length = 1000, terms = 64;
  void *arguments[] = {&out, &length, &terms};
  cuModuleLoadData(&module, cubin.data());
  cuModuleGetFunction(&kernel, module, "wrapped_sum");
  cuMemAlloc(&out, threads * sizeof(int));
  cuLaunchKernel(kernel, threads / 256, 1, 1, 256, 1, 1, 0, nullptr, arguments, nullptr);

  int got = -1, expected = 0;
  cuMemcpyDtoH(&got, out + 77 * sizeof(int), sizeof got);
  for (int k = 0; k < terms; k++) expected += (77 + k * k) % length;
  puts(got == expected ? "PASS" : "FAIL");
  return got != expected;
}
