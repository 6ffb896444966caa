// Builds a source again with another unroll factor on one loop.
#pragma once

#include "analysis/study.h"

namespace spillway {

/// A source with its build, and the limits for building it again.
struct Compiled {
  std::optional<Unit> unit; ///< absent for a binary
  Build build;
  SourceModel source;
  Limits limits;
};

/// Lines and columns stay as they are. Throws InputError for a loop that a macro made, and
/// CompileError.
Build build_with_unroll_factor(const Compiled &original, const SourceLoop &loop, int factor,
                               bool with_remarks);

struct UnrollQuestion {
  NamedLine line;
  std::vector<int> factors;
};

/// Fills in `unrolling` for each kernel that has the loop. Returns whether there is one.
bool compare_unroll_factors(const Compiled &original, const UnrollQuestion &question,
                            std::vector<Explanation> &kernels);

} // namespace spillway
