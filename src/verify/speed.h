// Says from alternating runs whether a patch made the program faster.
#pragma once

#include "verify/trace.h"
#include "verify/verification.h"

namespace spillway {

struct TimedRun {
  Times times;
  double wall_seconds = 0;
};

struct SpeedVerdict {
  Verification::Verdict verdict = Verification::same;
  std::string reason;
  Speeds speeds;
  /// More runs are unlikely to change it.
  bool is_settled = false;
  /// Some time looks changed against the verdict, though not yet surely.
  bool seems_changed = false;
};

/// The numbers of pairs after which the times are looked at. Each look is a chance of a false
/// finding, so there are few.
constexpr std::array pairs_to_look_at{6, 10, 16, 24};

SpeedVerdict judge_speed(const std::vector<TimedRun> &original,
                         const std::vector<TimedRun> &patched);

} // namespace spillway
