// Tells a thread that returns before a barrier, which is allowed, from one that goes round it.
#pragma once

#include "cpu/thread_code.h"

namespace spillway::cpu {

struct BarrierFacts {
  bool returns_early = false;
  /// Some thread writes memory on its way out, while others are on their way to a barrier.
  bool writes_while_returning = false;
  /// A barrier that some threads may miss and yet go on, and the branch at which they do.
  std::optional<std::pair<llvm::DebugLoc, llvm::DebugLoc>> divergent;
};

/// Unless the source `has_returns`, a thread that skips the end of it counts as going round.
BarrierFacts study_barriers(llvm::Function &code, bool has_returns = true);

/// Rewrites the code so that all threads reach every barrier together. Each keeps the number of the
/// barrier that it is at, and the group goes round a loop that resumes those at the lowest.
void make_barriers_uniform(llvm::Function &code);

} // namespace spillway::cpu
