#pragma once

#include "moves/draft.h"

namespace spillway {

/// The exact one first. Throws Refusal.
std::vector<Schedule> promotions(const Evidence &evidence);

/// The draft with a proposal of `promote` applied, and parsed again. Throws Refusal.
Draft promoted(const Evidence &evidence, const Schedule &promotion);

} // namespace spillway
