#pragma once

#include "moves/moves.h"

namespace spillway {

/// Nothing if the kernel or its launch does not allow that block.
/// Each thread is to do the work of `elements` of the block's.
std::optional<Step> block_step(const Evidence &evidence, const Dim3 &block, int elements = 1);

} // namespace spillway
