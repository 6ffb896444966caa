// The edits that keep a build within its budgets, chosen once and then cached.
#pragma once

#include "search/fit.h"
#include "toolchain/compiler_command.h"

namespace spillway {

/// What one kernel must show in the compiler's output.
struct Promise {
  std::string symbol;
  Budget budget;
  int block_threads = 0;
  int dynamic_shared_bytes = 0;
  std::string target;
};

struct BuildEdits {
  BuildOptions edits; ///< for all targets at once, with the pragmas taken out
  std::vector<Promise> promises;
  std::optional<FitResult> failure; ///< where a budget cannot be met
};

BuildEdits edits_for_build(const CompilerCommand &command, const FitOptions &options);

/// Reads the budgets back from what the build wrote. One line for each that is broken there.
Strings broken_promises(const std::vector<Promise> &promises, const fs::path &output);

} // namespace spillway
