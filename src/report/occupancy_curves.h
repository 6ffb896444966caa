// A kernel's occupancy if one thing changed and all else stayed.
#pragma once

#include "analysis/explanation.h"

namespace spillway {

/// Each step is the most that still gives so many waves, and then those waves.
using Curve = std::vector<std::pair<int, int>>;

struct OccupancyCurves {
  Curve registers;
  Curve shared_bytes;
  Curve block_threads;
};

OccupancyCurves occupancy_curves(const Explanation &one);

} // namespace spillway
