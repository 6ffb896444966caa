#pragma once

#include "moves/moves.h"
#include "profile/profile.h"

namespace spillway {

/// Puts first the moves that the counts call for, and last those that they show to be idle. None is
/// dropped, since only a few blocks of one launch were counted. The first proposal stays first.
void order_by_counts(std::vector<Schedule> &proposals, const Profile &profile);

} // namespace spillway
