#pragma once

#include "source/model.h"

namespace spillway {

/// A kernel `sample(out, in, n, m)` for the launch of emulator/launch.h. It keeps many values of
/// many kinds alive across loops, branches, calls and barriers, and its results depend on each of
/// them.
std::string random_kernel(unsigned seed, Language language);

} // namespace spillway
