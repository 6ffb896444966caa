// The code by which a patch divides with a multiplier, after Granlund and Montgomery (PLDI 1994,
// figure 4.1).
#pragma once

#include "moves/restructure/restructuring.h"

namespace spillway {

/// `magic_for`, and `divisor<bits>` for dividends of 31 bits, of 32 or of 64. With `assigns`, also
/// `/=`.
void define_division(Restructuring &kernel, int bits, bool assigns);

/// A macro for a parameter of a kernel, whose arrays are then indexed where they lie.
std::string define_in_place(Restructuring &kernel);

/// The host's call of `magic_for`.
std::string magic_call(Restructuring &kernel, const Formula &divisor);
/// What `magic_for` makes of a divisor, for a replay.
std::vector<Formula> magic_words(const Formula &divisor);

} // namespace spillway
