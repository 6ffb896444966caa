#pragma once

#include "moves/moves.h"

namespace spillway {

/// It needs launch bounds beside it.
Step shared_spilling_step(const Evidence &evidence);

} // namespace spillway
