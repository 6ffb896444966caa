#pragma once

#include "moves/moves.h"

namespace spillway {

/// What the user declares of an integer: `n=16`, or `i<65536`.
struct Assumption {
  std::string name;
  bool is_limit = false;
  int64_t value = 0;
};

/// The kernel tests it, and traps if it is false. Nothing if the kernel has no such variable.
/// Throws InputError for one that cannot be tested.
std::optional<Step> assume(const Evidence &evidence, const Assumption &assumption);

} // namespace spillway
