#pragma once

#include "profile/floor.h"
#include "project/source_finder.h"
#include "support/unified_diff.h"
#include "toolchain/compile_database.h"
#include "tune/search.h"
#include "verify/change.h"

namespace spillway {

struct TuneOptions {
  fs::path source;
  CompilerOptions compiler;
  std::string kernel_pattern;
  std::string device_pattern;
  std::optional<double>
      budget_seconds; ///< for all kernels together, from when their sources are sought
  double tolerance = 0;
  bool allow_assumed = false;
  bool general = false;             ///< no recorded value is pinned
  std::vector<fs::path> other_runs; ///< recordings of the program with other arguments
  fs::path store;                   ///< empty for none
  std::optional<Shard> shard;
  BuildWatcher watcher;
  /// Records one kernel again, with its arenas whole. Empty where there is no program to run.
  std::function<void(const std::string &symbol, const fs::path &output)> record_whole;
};

struct CandidateCounts {
  int measured = 0;
  int reused = 0; ///< its code was measured before: for another candidate, or in the store
  int failed = 0; ///< it did not compile, crashed, hung, or the compiler ignored it
  int wrong = 0;
};

/// A faster way that is not in the patch.
struct Advice {
  Schedule moves;
  MoveClass move_class = MoveClass::advice;
  double speedup = 1; ///< over the baseline
  Strings conditions;
  double error = 0; ///< the largest relative one
};

struct TunedKernel {
  std::string name;
  std::string symbol;
  std::string target;
  std::optional<Span> place;
  double share = 1; ///< of the GPU time of all kernels
  /// Why it was left alone. Then no candidate was tried, and the times are the recording's.
  std::string skipped;
  enum Group { alone, small, library };
  Group group = alone; ///< a report folds the kernels that were left alone for these reasons
  std::string owner;   ///< the library, where that is known
  /// What the rebuilt program showed against its winner, which is then not in the patch.
  std::string withdrawn;

  Timing timing; ///< a launch, averaged over the recorded shapes; equal times when nothing gained
  Schedule moves;
  /// For launches without the values that `moves` pin; the same as in `timing` if they pin none.
  double general_speedup = 1;
  Comparison comparison;
  double spread = 0;          ///< of the baseline's floats from run to run
  std::optional<Floor> floor; ///< of its heaviest launch, at its best
  Strings checks;             ///< the inputs on which the winner was compared
  std::optional<Resources> before;
  std::optional<Resources> after;
  CandidateCounts candidates;
  std::vector<Evaluation> tried; ///< the fastest first
  std::vector<RefusedMove> refused;
  std::vector<Advice> advice;
  /// It gained more than the patch in the search, and its `reason` keeps it out of the patch.
  std::optional<Evaluation> unpatched;
  Strings notes;

  void withdraw(std::string reason);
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
  Change start;        ///< of `--from`
  FileTexts originals; ///< as that leaves them
  std::vector<KernelPatch> kernel_patches;
  Edits edits;              ///< of all of those
  std::optional<Unit> unit; ///< that rebuilt the first patched CUDA kernel
  Patch patch;              ///< `start` and the edits, against the user's files
  double seconds = 0;       ///< from when the sources were sought
  int signal = 0;           ///< that stopped it; the kernels that were confirmed by then are here

  Change change() const;
  /// Brings `patch` up to date.
  void write_patch();
  /// In the time of all kernels, as the replays put it.
  double speedup() const;
  /// That of all of a kernel's launches, with its moves.
  double time_left_us(const TunedKernel &kernel) const;
};

/// Both throw InputError if no kernel could be tuned for want of the right input.
TuneResult tune_recording(const fs::path &recording, const TuneOptions &options);
TuneResult tune_launch_file(const fs::path &launch_file, const TuneOptions &options);

} // namespace spillway
