#pragma once

#include "machine/binary.h"
#include "machine/elf.h"

namespace spillway {

constexpr size_t sass_instruction_bytes = 16;

/// Not counting the NOPs that pad the end.
int count_instructions(std::string_view code);

Binary read_cubin(const Elf &elf);
std::string target_of_cubin(const Elf &elf);

} // namespace spillway
