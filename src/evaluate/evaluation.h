// What running a candidate beside the baseline showed.
#pragma once

#include "evaluate/evaluator.h"
#include "moves/launch/launch_plan.h"
#include "runner/protocol.h"
#include "runner/statistics.h"

namespace spillway {

struct BuiltCandidate;

/// A gain must reach this, and its confidence interval must lie above 1. Two loads of the same code
/// can differ by a percent, which no number of runs averages out.
constexpr double smallest_gain = 1.02;
/// No launch that fails a guard, and no other data, may get less.
constexpr double least_speedup_elsewhere = 0.97;

enum class Outcome {
  measured,
  failed, ///< it did not compile, crashed, hung, or the compiler ignored it
  wrong,
  refused, ///< a step did not apply, so there was nothing to compile
};

struct Verdict {
  Outcome outcome = Outcome::measured;
  std::string reason;               ///< why it is not measured, or what it slows
  std::map<size_t, Timing> timings; ///< by sample; the lighter ones are missing for a clear loser
  Timing overall;
  bool slows_a_launch = false;
  Comparison comparison;
  Strings checks;
  bool reused = false; ///< it comes from the store, or from a candidate with the same code
  /// Of the main launch, had it other values than a guard asks for. Only a final verdict has it.
  std::optional<double> fallback_speedup;
  /// Set, in a final verdict, if it is slower on some grid of fewer blocks than this.
  std::optional<int64_t> least_blocks;

  double speedup() const { return outcome == Outcome::measured ? overall.speedup() : 0; }
  bool gains() const {
    return speedup() >= smallest_gain && overall.lowest_speedup > 1 && !slows_a_launch;
  }
};

struct Evaluation {
  Schedule schedule;
  Verdict verdict;
  /// Equal for candidates that run the same code in the same way. Empty if it was not built.
  std::string code;
  LaunchPlan::Form form = LaunchPlan::plain;
  int added_lines = 0;
  int registers = 0; ///< 0 where the driver does not tell
  /// Set when it can no longer be launched with every block that the baseline could.
  std::string assumption;
  const Move *refuser = nullptr;
  std::shared_ptr<const BuiltCandidate> built;

  MoveClass move_class() const {
    return std::max(class_of(schedule), assumption.empty() ? MoveClass::exact : MoveClass::assumed);
  }
  /// What must hold, or be done, if it is not exact.
  Strings conditions() const {
    Strings all;
    for (const Step &step : schedule)
      if (!step.condition.empty() && !contains(all, step.condition)) all.push_back(step.condition);
    if (!assumption.empty()) all.push_back(assumption);
    return all;
  }
};

} // namespace spillway
