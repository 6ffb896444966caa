// The edits that keep a build within its budgets, made from the text that the files have now.
#pragma once

#include "fit/fit.h"
#include "toolchain/compiler_command.h"

namespace spillway {

struct TargetFit {
  Target target;
  Strings serves; ///< the chips whose code is made from the same text
  FitResult result;
};

struct BuildEdits {
  std::vector<TargetFit> fits; ///< of each source; they end at one that misses its budget
  FileTexts edited;            ///< for all targets at once, with the pragmas taken out
  std::vector<fs::path> inputs;

  bool met() const { return fits.empty() || fits.back().result.met(); }
  /// Whether a file no longer has the text that the edits were made from.
  bool are_outdated() const;
};

/// `on_fit` hears of each as it ends.
BuildEdits edits_for_build(const CompilerCommand &command, const FitOptions &options,
                           const std::function<void(const FitResult &)> &on_fit);

/// Reads the budgets back from what the build wrote. One line for each that is broken there.
/// `for_all` is what the options ask of every kernel.
Strings broken_budgets(const CompilerCommand &command, const BuildEdits &found,
                       const Budget &for_all);

} // namespace spillway
