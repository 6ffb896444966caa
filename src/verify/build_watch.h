#pragma once

#include "toolchain/compile_commands.h"
#include "verify/options.h"

namespace spillway {

/// Runs the program's build in a confined copy, as `verify` would, and gives its calls of GPU
/// compilers. None if no build is known, or its writes cannot be confined.
std::vector<CompileCommand> watch_build(const VerifyOptions &options);

} // namespace spillway
