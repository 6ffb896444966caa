#pragma once

#include "machine/code.h"

namespace spillway {

/// Settles what no single instruction of ROCm's code tells: which buffer is the stack, and the
/// offsets that are too large for an instruction and so pass through an SGPR.
void find_amd_stack_accesses(Code &code, int wave_size);

} // namespace spillway
