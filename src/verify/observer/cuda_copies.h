// The driver's many ways to copy between the host and a device, as one.
#pragma once

#include "recording/cuda/driver_calls.h"
#include "verify/observer/observer.h"

namespace spillway {

struct HostCopy {
  bool to_host = false;
  HostRows host;
  CUdeviceptr device = 0; ///< 0 for an array

  /// Nothing for a copy that stays on one side.
  static std::optional<HostCopy> from(const CUDA_MEMCPY3D &copy);
};

struct CopyCall {
  std::vector<HostCopy> copies;
  std::optional<CUstream> stream; ///< for a call that does not wait

  static std::vector<CUpti_CallbackId> callbacks();
  static std::optional<CopyCall> from(CUpti_CallbackId id, const void *parameters);
};

} // namespace spillway
