// The run as nested loops: calls that repeat are told once, with their count.
#pragma once

#include "timeline/traced_run.h"

namespace spillway {

/// The calls of one site, or a loop. Its times are sums over all trips of the loops around it.
struct RunStep {
  std::optional<uint32_t> site; ///< nothing for a loop
  std::vector<RunStep> body;
  int64_t count = 0;   ///< of calls, or of trips
  int64_t begin = 0;   ///< of the first call
  int64_t end = 0;     ///< of the last call, or of its work
  int64_t host_ns = 0; ///< in the calls
  int64_t kernel_ns = 0;
  int64_t copy_ns = 0;
  uint64_t bytes = 0;
};

/// Markers are left out.
std::vector<RunStep> fold_repeats(const TracedRun &run);

} // namespace spillway
