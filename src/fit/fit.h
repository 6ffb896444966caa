// Meets a register budget by the cheapest means, judged from the binary alone.
#pragma once

#include "analysis/unroll_trials.h"
#include "moves/hints/assume.h"
#include "support/unified_diff.h"

namespace spillway {

struct FitOptions {
  std::string kernel_pattern;
  Budget budget;            ///< for each kernel that matches
  bool pragmas_win = false; ///< over `budget`, where a kernel has both
  /// The edits are made anew for each build, from what the last search for the kernel found.
  bool for_one_build = false;
  bool sweep = false;
  std::optional<int> simd_width; ///< on Intel, in place of a budget
  bool with_passes = true;       ///< the result may then be a binary that no patch gives
  std::optional<int> dynamic_shared_bytes;
  std::vector<Assumption> assumptions;
  Limits limits{.seconds = 600};
};

/// What one build of a kernel came to.
struct FitFigures {
  Resources resources;
  int waves = 0;
  int instructions = 0;
  double work = 0; ///< estimated, as a multiple of the unedited kernel's; 0 for no estimate
  bool holds = false;
  int simd_width = 0; ///< on Intel
};

/// One budget, and what was found for it.
struct Fitting {
  enum Route { unchanged, source, passes };
  Budget budget;
  Route route = unchanged;
  Schedule moves;
  FitFigures vendor_cap;
  FitFigures patched; ///< from the patch alone
  FitFigures after;
  std::optional<Snapshot> in_the_way; ///< the peak of the closest result, where none holds
  int compiles = 0;
  Strings notes;
  std::optional<int> simd_width; ///< that was asked for

  /// The budget is met at a price that the user must not overlook.
  bool is_costly() const { return after.holds && after.work >= 1.5; }
};

struct FittedKernel {
  Kernel kernel;
  Target target;
  Location place;
  AssumedLaunch launch;
  FitFigures before;
  Fitting fitting;
  std::vector<Fitting> sweep; ///< the most registers first; on Intel, the narrowest
};

struct FitResult {
  std::vector<FittedKernel> kernels;
  FileTexts originals;
  Edits edits;
  std::vector<fs::path> inputs;
  std::vector<BudgetPragma> pragmas;
  Patch patch;
  std::string binary; ///< the whole unit's device code, as fitted

  bool met() const;
};

/// Kernels without a budget are left out. Throws InputError.
FitResult fit(const Unit &unit, const Target &target, const FitOptions &options);

/// What `fit` does on Intel, where a wave's registers are fixed and the width divides them.
FitResult fit_simd_width(const Unit &unit, const Target &target, const FitOptions &options);

} // namespace spillway
