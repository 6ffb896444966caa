#pragma once

#include "moves/moves.h"

namespace spillway {

/// Throws Refusal if a macro makes the kernel.
Step simd_width_step(const Evidence &evidence, int width);

} // namespace spillway
