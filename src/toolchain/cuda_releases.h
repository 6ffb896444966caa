// Which releases of the CUDA toolkit know which chips.
#pragma once

#include "target/target.h"

namespace spillway {

/// Such as "CUDA 12.8 or later".
std::string toolkits_for(const Target &target);

/// A further line for a compiler's message, if that says that it does not know the target.
std::string advice_on_refused_target(std::string_view message, const Target &target);

} // namespace spillway
