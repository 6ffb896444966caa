// Shows, from the PTX of the user's own compiler, that a kernel cannot tell how its threads are
// grouped into blocks.
#pragma once

#include "machine/disassembly.h"
#include "source/model.h"

namespace spillway {

struct LaunchDependence {
  std::vector<LaunchSize> sizes_read;
  /// Its threads work together: shared memory, barriers, warp operations, or what is not known.
  bool cooperates = false;
  /// It may wait for what is written elsewhere: by a fence, a volatile or ordered access, the
  /// result of an atomic, or a grid that it depends on.
  bool orders_memory = false;
  /// In this dimension it sees only the global index and the total number of threads.
  std::array<bool, 3> regroupable{true, true, true};

  /// Keeps only what also holds for another instantiation.
  void merge(const LaunchDependence &other);
};

/// The proof holds for launches of fewer than 2^31 threads in each dimension.
LaunchDependence launch_dependence(const Disassembly &ptx, const std::string &symbol);

} // namespace spillway
