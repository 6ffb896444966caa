#pragma once

#include "analysis/unroll_trials.h"

namespace spillway {

/// Reads the machine code of `kernels`, which `explain` made from this build, and adds their
/// registers, loops, findings and listings. Throws MissingTool without a disassembler.
void examine(const Compiled &compiled, const ExplainOptions &options,
             std::vector<Explanation> &kernels);

} // namespace spillway
