// Turns one thread's code into that of a whole group, with loops over its threads that LLVM can
// vectorise. After Jääskeläinen et al., "pocl: A Performance-Portable OpenCL Implementation"
// (2015). Unlike pocl, it copies no code: branches that all threads take alike stay outside the
// loops, and so do the values that they share, and indices are worked out again where others would
// be saved.
#pragma once

#include "cpu/thread_code.h"

namespace spillway::cpu {

struct GroupShape {
  /// x first: constants, or loads in the first block from one of the function's arguments.
  llvm::SmallVector<llvm::Value *, 3> size;
  int most_threads = 0;
};

/// Each variable becomes an array, with an element for each thread.
void split_into_lane_loops(llvm::Function &code, const GroupShape &shape);

} // namespace spillway::cpu
