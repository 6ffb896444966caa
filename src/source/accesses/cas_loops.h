// A helper `f(address, value)` that retries `atomicCAS` until it has added a float, or put in a
// minimum or a maximum, counts as one atomic. It is known by when it swaps and when it stops.
#pragma once

#include "source/accesses/folds.h"

namespace spillway {

/// What one call does to its target. Nothing if it is not shown to be such a helper.
std::optional<Fold> cas_loop_fold(const Accesses &accesses, const CallFrame &call);

} // namespace spillway
