#pragma once

#include "moves/move.h"
#include "replay/protocol.h"
#include "replay/statistics.h"
#include "support/unified_diff.h"
#include "toolchain/compile_database.h"

namespace spillway {

/// A gain must reach this, and its confidence interval must lie above 1. Two loads of the same code
/// can differ by a percent, which no number of runs averages out.
constexpr double smallest_gain = 1.02;

/// One of several processes that divide a search. It only fills its store, and names no winner.
struct Shard {
  int index = 0;
  int count = 1;
};

struct TuneOptions {
  fs::path source;
  CompilerOptions compiler;
  std::string kernel_pattern;
  std::string device_pattern;
  std::optional<double> budget_seconds; ///< for all kernels together
  double tolerance = 0;
  bool allow_assumed = false;
  fs::path store; ///< empty for none
  std::optional<Shard> shard;
};

struct CandidateCounts {
  int measured = 0;
  int reused = 0; ///< its code was measured before: for another candidate, or in the store
  int failed = 0; ///< it did not compile, crashed, hung, or the compiler ignored it
  int wrong = 0;
};

struct CandidateResult {
  enum Outcome { measured, failed, wrong };
  Plan moves;
  Outcome outcome = measured;
  double speedup = 1;
  int registers = 0; ///< 0 where the driver does not tell
  std::string reason;
  double microseconds = 0;
  bool built = true;
};

/// A faster way that is not in the patch.
struct Advice {
  Plan moves;
  MoveClass move_class = MoveClass::advice;
  double speedup = 1; ///< over the baseline
  Strings conditions;
};

/// The heaviest launch of a kernel, at its best, beside the floor that memory bandwidth sets.
struct Headroom {
  Floor floor;
  double best_us = 0;

  /// Nothing for a launch that clearly beats the floor: it touches only a part of its buffers.
  std::optional<double> distance() const {
    return best_us >= 0.8 * floor.microseconds && floor.microseconds > 0
               ? std::optional(best_us / floor.microseconds)
               : std::nullopt;
  }
};

struct TunedKernel {
  std::string name;
  std::string symbol;
  std::string target;
  std::optional<Span> place;
  double share = 1; ///< of the GPU time of all kernels
  /// Why it was left alone. Then no candidate was tried, and the times are the recording's.
  std::string skipped;
  /// What the rebuilt program showed against its winner, which is then not in the patch.
  std::string withdrawn;

  Timing timing; ///< a launch, averaged over the recorded shapes; equal times when nothing gained
  Plan moves;
  Comparison comparison;
  double spread = 0; ///< of the baseline's floats from run to run
  std::optional<Headroom> headroom;
  Strings checks; ///< the inputs on which the winner was compared
  std::optional<Resources> before;
  std::optional<Resources> after;
  CandidateCounts candidates;
  std::vector<CandidateResult> tried; ///< the fastest first
  std::vector<Advice> advice;
  Strings notes;
};

/// The edits of one definition, which serve all its instantiations.
struct KernelPatch {
  std::string name;
  std::optional<Span> definition;
  Edits edits;
};

struct TuneResult {
  std::string device;
  int64_t kernel_ns = 0; ///< in the recorded run; 0 for a launch file
  int64_t copy_ns = 0;
  std::vector<TunedKernel> kernels;
  FileTexts originals;
  std::vector<KernelPatch> kernel_patches;
  Edits edits;              ///< of all of those
  std::optional<Unit> unit; ///< that rebuilt the first patched CUDA kernel
  Patch patch;
};

/// Both throw InputError if no kernel could be tuned for want of the right input.
TuneResult tune_recording(const fs::path &recording, const TuneOptions &options);
TuneResult tune_launch_file(const fs::path &launch_file, const TuneOptions &options);

} // namespace spillway
