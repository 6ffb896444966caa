// Judges a change by the whole program: builds both versions, runs both, compares and times them.
#pragma once

#include "verify/verification.h"
#include "verify/workspace.h"

namespace spillway {

/// Throws PatchDoesNotBuild, and InputError for an original that does not build or that fails.
Verification verify(const Change &change, const VerifyOptions &options);

} // namespace spillway
