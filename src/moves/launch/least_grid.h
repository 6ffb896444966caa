#pragma once

#include "moves/moves.h"

namespace spillway {

/// For a schedule that changes the launch's shape. `kernel` is the place of its name.
Step least_grid_step(const Span &kernel, int64_t blocks);

} // namespace spillway
