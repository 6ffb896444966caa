// An empty `asm` that claims to change a variable makes the compiler forget all that it derived
// from it.
#pragma once

#include "moves/statements.h"

namespace spillway {

/// The variable allows that, and what comes of it takes registers.
bool can_be_refreshed(const Evidence &evidence, const LocalValue &value);

/// Prepares the draft for the statement that does it, and returns that. Throws Refusal.
std::string refresh(Draft &draft, const Routine &routine, const LocalValue &value);

} // namespace spillway
