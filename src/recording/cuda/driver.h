// The CUDA driver, loaded at run time. Shared by the runner and the recorder.
#pragma once

#include "support/error.h"
#include "support/shared_library.h"

#include <cuda.h>

#include <array>

/// `CUDA_TRY(cuInit)(0)` gives the status; `CUDA_CALL(cuInit, 0)` throws RunError on failure.
#define CUDA_TRY(name) SPILLWAY_IMPORT(::spillway::cuda_driver(), name)
#define CUDA_CALL(name, ...) ::spillway::check_cuda(CUDA_TRY(name)(__VA_ARGS__), #name)

namespace spillway {

inline const SharedLibrary &cuda_driver() {
  static const auto *const library = // never destroyed: the recorder uses it while a program exits
      new SharedLibrary("libcuda.so.1",
                        "CUDA kernels run only on an NVIDIA GPU with its driver installed");
  return *library;
}

inline const char *cuda_error_text(CUresult status) {
  const char *meaning = nullptr;
  CUDA_TRY(cuGetErrorString)(status, &meaning);
  return meaning != nullptr ? meaning : "unknown CUDA error";
}

inline void check_cuda(CUresult status, const char *call) {
  if (status != CUDA_SUCCESS) throw RunError("{} ({})", cuda_error_text(status), call);
}

inline CUdevice current_cuda_device() {
  CUdevice device = 0;
  CUDA_CALL(cuCtxGetDevice, &device);
  return device;
}

inline int cuda_attribute(CUdevice device, CUdevice_attribute name) {
  int value = 0;
  CUDA_CALL(cuDeviceGetAttribute, &value, name, device);
  return value;
}

/// As in 90.
inline int compute_capability(CUdevice device) {
  return (10 * cuda_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
         cuda_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

/// Of its memory. The clock is in kHz and the width in bits, and there are two transfers a cycle.
inline double peak_bytes_a_second(CUdevice device) {
  return 2e3 * cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
         cuda_attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
}

inline std::string cuda_device_name(CUdevice device) {
  std::array<char, 256> name{};
  CUDA_CALL(cuDeviceGetName, name.data(), name.size(), device);
  return name.data();
}

} // namespace spillway
