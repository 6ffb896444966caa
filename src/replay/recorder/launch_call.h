#pragma once

#include "support/dim3.h"

#include <cupti.h>

#include <optional>
#include <vector>

namespace spillway {

/// The driver's several ways to launch a kernel, as one.
struct LaunchCall {
  CUfunction function = nullptr; ///< or a CUkernel, which the driver takes in its place
  Geometry geometry;
  int shared_bytes = 0;
  CUstream stream = nullptr;
  void **arguments = nullptr;
  void **extra = nullptr;
  const char *refusal = nullptr;

  static std::vector<CUpti_CallbackId> callbacks();
  static std::optional<LaunchCall> from(CUpti_CallbackId id, const void *parameters);

  /// The bytes of one argument, whether they came one by one or packed in `extra`.
  std::string argument(size_t position, size_t offset, size_t size) const;
};

} // namespace spillway
