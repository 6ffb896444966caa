#pragma once

#include "cpu/segments.h"
#include "profile/portable.h"

namespace spillway {

/// A shuffle, a vote, a match or a reduction among 32 lanes, as PTX defines them. `lanes` has null
/// for each that does not take part.
void cooperate(const Meeting &meeting, const std::array<cpu::Thread *, 32> &lanes);

} // namespace spillway
