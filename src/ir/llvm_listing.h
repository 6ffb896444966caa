#pragma once

#include "machine/disassembly.h"

namespace spillway {

/// The instructions of each function in a module of LLVM IR, as text with their source lines.
Disassembly list_llvm_ir(std::string_view module);

/// The same module with one kernel and what it calls.
std::string with_only_kernel(std::string_view text, const std::string &kernel);

} // namespace spillway
