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

inline void check_cuda(CUresult status, const char *call) {
  if (status == CUDA_SUCCESS) return;
  const char *meaning = nullptr;
  CUDA_TRY(cuGetErrorString)(status, &meaning);
  throw RunError("{} ({})", meaning != nullptr ? meaning : "unknown CUDA error", call);
}

inline std::string cuda_device_name(CUdevice device) {
  std::array<char, 256> name{};
  CUDA_CALL(cuDeviceGetName, name.data(), name.size(), device);
  return name.data();
}

} // namespace spillway
