#pragma once

#include "fit/fit.h"

namespace spillway {

struct FitReport {
  FitResult result;
  bool is_sweep = false;
  fs::path patch_file; ///< where these were written, if anywhere
  fs::path binary_file;
  bool applied = false;
};

constexpr std::array route_names{"unchanged", "source", "passes"};

} // namespace spillway
