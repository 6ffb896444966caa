// Runs the patched program under NVIDIA's compute-sanitizer, which sees what guards cannot: stray
// reads, and races in shared memory that happen to give the right result.
#pragma once

#include "verify/input_check.h"

namespace spillway {

/// `tool` is `memcheck` or `racecheck`. With `kernels`, it looks only at those whose symbols hold
/// one of these names.
RunRequest sanitizer_request(const Workspace &workspace, const InputCheck &check,
                             const fs::path &sanitizer, const std::string &tool,
                             const Strings &kernels = {});
/// For these kernels, or for all if there are none. One that is launched again and again gets a run
/// of its own, which checks only its first launches.
std::vector<RunRequest> racecheck_requests(const Workspace &workspace, const InputCheck &check,
                                           const fs::path &sanitizer, const Strings &kernels);
/// An error counts only if the original has none.
InputResult sanitize(Workspace &workspace, RunRequest request);

/// The first error in a log, on one line; empty if it has none.
std::string first_sanitizer_error(std::string_view log);

} // namespace spillway
