#pragma once

#include "moves/restructure/restructuring.h"

namespace spillway {

/// Steps by which the device gets just the blocks that it has room for, the likeliest first. None
/// if the grid is no larger than that.
std::vector<Schedule> persistent_launches(const Evidence &evidence);

/// Throws Refusal unless threads that have left the body can wait for the rest of their block.
void require_can_meet_at_end(Restructuring &kernel);

} // namespace spillway
