#pragma once

#include "machine/binary.h"
#include "machine/elf.h"

namespace spillway {

/// Reads an AMD code object. Its metadata counts spilled registers, not slots, so `spill_bytes` is
/// an upper bound here; a build from source replaces it with the compiler's frame layout.
Binary read_code_object(const Elf &elf);
std::string target_of_code_object(const Elf &elf);

} // namespace spillway
