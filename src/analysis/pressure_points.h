// Where a kernel's registers go, in the terms that moves need. It outlasts the kernel's study.
#pragma once

#include "analysis/loops.h"

namespace spillway {

struct KernelStudy;

struct LoopPressure {
  LoopReport report;
  Span keyword;
  Extent extent;
  std::optional<int64_t> trips;
  bool indexes_own_array = false;
};

/// A function of the user's, by the place of its name.
struct CallPressure {
  Location routine;
  bool inlined = true;
};

struct PressurePoints {
  int peak = 0;
  /// At the peak, and at the fullest points of the loops that come near it.
  std::vector<Holder> holders;
  std::vector<LoopPressure> loops;
  /// Those that stay calls, and the large ones that are inlined at the peak.
  std::vector<CallPressure> calls;

  bool is_near_peak(int registers) const { return 4 * registers >= 3 * peak; }
};

PressurePoints find_pressure_points(const KernelStudy &study);

} // namespace spillway
