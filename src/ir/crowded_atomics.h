#pragma once

#include "ir/lanes.h"

namespace spillway {

/// For the first wave of a block. One under a condition that data decide is left out.
std::vector<CrowdedAtomic> find_crowded_atomics(const FlatKernel &kernel, const KernelShape &shape,
                                                const llvm::DominatorTree &dominators);

} // namespace spillway
