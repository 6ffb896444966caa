#pragma once

#include "moves/moves.h"

namespace spillway {

/// For a schedule that pins values. `kernel` is the place of its name.
Step general_tier_step(const Span &kernel);

} // namespace spillway
