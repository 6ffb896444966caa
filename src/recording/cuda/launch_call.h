#pragma once

#include "recording/cuda/driver_calls.h"
#include "recording/recording.h"

namespace spillway {

/// What the driver tells of a kernel in the current context.
struct FunctionInfo {
  CUfunction handle = nullptr;
  std::string symbol;
  std::vector<std::pair<size_t, size_t>> parameters; ///< offset and size

  /// Also takes a CUkernel. Throws RunError for a bad handle.
  explicit FunctionInfo(CUfunction given);
};

/// The driver's several ways to launch a kernel, as one.
struct LaunchCall {
  CUfunction function = nullptr; ///< or a CUkernel, which the driver takes in its place
  Launch launch;                 ///< without its arguments and memory
  CUstream stream = nullptr;
  void **arguments = nullptr;
  void **extra = nullptr;

  /// From any of the driver's structs that have them.
  static Launch sizes_in(const auto &p) {
    return {{{p.gridDimX, p.gridDimY, p.gridDimZ}, {p.blockDimX, p.blockDimY, p.blockDimZ}},
            static_cast<int>(p.sharedMemBytes)};
  }
  static std::vector<CUpti_CallbackId> callbacks();
  static std::optional<LaunchCall> from(CUpti_CallbackId id, const void *parameters);

  /// The others only order launches, or hint at a cache, and a replay does without them.
  void take(const CUlaunchAttribute &attribute);
  /// The bytes of one argument, whether they came one by one or packed in `extra`.
  std::string argument(size_t position, size_t offset, size_t size) const;
};

} // namespace spillway
