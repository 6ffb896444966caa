// Runs the patched program under NVIDIA's compute-sanitizer, which sees what guards cannot: stray
// reads, and races in shared memory that happen to give the right result.
#pragma once

#include "verify/input_check.h"

namespace spillway {

/// An error counts only if the original has none. `tool` is `memcheck` or `racecheck`. With
/// `kernels`, it looks only at those whose symbols hold one of these names.
InputResult sanitize(Workspace &workspace, const InputCheck &check, const fs::path &sanitizer,
                     const std::string &tool, const Strings &kernels = {});

/// The first error in a log, on one line; empty if it has none.
std::string first_sanitizer_error(std::string_view log);

} // namespace spillway
