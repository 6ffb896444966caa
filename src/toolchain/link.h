#pragma once

#include "toolchain/build.h"

#include <span>

namespace spillway {

/// Whether it is separately compiled CUDA, which runs only once it is linked.
bool needs_linking(const Build &build);

/// Joins a unit's build to the cubins of other units. A kernel's `code_hash` then covers all the
/// functions too. Throws CompileError with nvlink's own message.
Build link_device_code(const Unit &unit, Build own, std::span<const std::string> others);

} // namespace spillway
