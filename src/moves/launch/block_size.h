#pragma once

#include "moves/moves.h"

namespace spillway {

/// Nothing if the kernel or its launch does not allow that block.
std::optional<Step> block_step(const Evidence &evidence, const Dim3 &block);

} // namespace spillway
