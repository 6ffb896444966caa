#pragma once

#include "ir/lanes.h"

namespace spillway {

/// The loads and stores of global and shared memory whose addresses can be worked out.
std::vector<WaveAccess> find_wave_accesses(const FlatKernel &kernel, const KernelShape &shape,
                                           const llvm::DominatorTree &dominators);

} // namespace spillway
