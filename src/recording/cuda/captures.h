#pragma once

#include "recording/cuda/driver_calls.h"

#include <set>
#include <thread>

namespace spillway {

/// The streams that are being captured into graphs. A wait for the GPU would spoil such a capture.
class Captures {
public:
  static std::vector<CUpti_CallbackId> callbacks();
  /// Takes any call, at its entry and at its exit. A capture counts from the entry of the call that
  /// begins it, so that no other thread starts to wait in between.
  void note(CUpti_CallbackId id, const CUpti_CallbackData &call);

  bool any() const { return !streams_.empty(); }
  /// Whether work on this stream goes into a graph, and does not run now.
  bool holds(CUstream stream) const;

private:
  /// Each thread has a stream of its own under one handle.
  std::set<std::pair<CUstream, std::thread::id>> streams_;
};

} // namespace spillway
