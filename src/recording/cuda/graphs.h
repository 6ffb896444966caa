// The kernel nodes of CUDA graphs, as the launches that they stand for.
#pragma once

#include "recording/cuda/launch_call.h"

#include <map>

namespace spillway {

/// What a driver call did to an executable graph.
struct GraphCall {
  enum Kind { defined, changed, launched, destroyed };
  Kind kind = defined;
  CUgraphExec graph = nullptr;
  /// Those that it defined or changed. Their arguments last only as long as the call.
  std::map<CUgraphNode, LaunchCall> nodes;
  std::vector<std::pair<CUgraphNode, CUDA_MEMCPY3D>> copies;

  static std::vector<CUpti_CallbackId> callbacks();
  /// Takes a call that has returned successfully.
  static std::optional<GraphCall> from(CUpti_CallbackId id, const void *parameters);
};

} // namespace spillway
