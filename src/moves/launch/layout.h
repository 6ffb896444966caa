// How a launch is reshaped, step by step: its grid is resized, its threads are regrouped, a map
// moves them, and a loop shares the blocks out.
#pragma once

#include "moves/launch/launch_plan.h"

namespace spillway {

struct Layout {
  /// `fixed_block` is the one that the guard lets through, if there is only one.
  Layout(const LaunchRequest &request, const std::optional<Regrouping> &regrouping,
         const Geometry &recorded, const std::optional<Dim3> &fixed_block);

  LaunchShape given;
  LaunchShape resized;
  LaunchShape seen; ///< by the body
  LaunchShape mapped;
  LaunchShape launched;
  std::vector<Formula> tests;
};

} // namespace spillway
