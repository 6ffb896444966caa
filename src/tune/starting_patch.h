// `tune --from`: the search runs in a copy that has someone's patch.
#pragma once

#include "tune/tune.h"
#include "verify/patched_copy.h"

namespace spillway {

/// Makes the paths of a result that was found in the copy the user's own.
void leave_copy(TuneResult &result, const PatchedCopy &copy);

} // namespace spillway
