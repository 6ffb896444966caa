#pragma once

#include "moves/evidence.h"
#include "moves/step.h"

namespace spillway {

/// A thread's elements in one dimension.
struct ElementRun {
  int dimension = 0;
  int count = 1;
  bool adjacent = false; ///< else they lie apart, as the threads of a warp stay neighbours
};

using ElementRuns = std::vector<ElementRun>;

/// With the wide accesses that belong to it.
Schedule coarsening_steps(const Evidence &evidence, const ElementRuns &runs);

/// It coarsens in more than one dimension.
bool is_tile(const Step &step);

} // namespace spillway
