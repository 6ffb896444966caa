// Shows that the patched code is what ran.
#pragma once

#include "verify/verification.h"
#include "verify/workspace.h"

namespace spillway {

/// Takes the runs of both sides on every set of arguments, and adds the evidence and notes to
/// `verification`. Gives the reason if a part of the patch was not tried.
std::optional<std::string> find_untried_part(const Workspace &workspace, const Change &change,
                                             const std::vector<std::array<const Run *, 2>> &runs,
                                             Verification &verification);

/// Whether the user's own build of the program has other kernels than both that were built here.
bool differs_from_users_build(const Workspace &workspace, const fs::path &program);

} // namespace spillway
