#pragma once

#include "moves/moves.h"

namespace spillway {

/// For all innermost loops that stay loops. Nothing if together they would grow too long.
Schedule unroll_innermost(const Evidence &evidence, int factor);

} // namespace spillway
