#pragma once

#include "verify/verification.h"
#include "verify/workspace.h"

namespace spillway {

/// The innermost few lines of the user's own code on one of a run's stacks. Empty without debug
/// data.
std::vector<Location> lines_on_stack(const Workspace &workspace, Side side, const RunTrace &trace,
                                     int stack);

} // namespace spillway
