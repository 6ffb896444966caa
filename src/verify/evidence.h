// Shows that the patched code is what ran.
#pragma once

#include "verify/workspace.h"

namespace spillway {

struct PatchEvidence {
  std::vector<std::pair<fs::path, std::string>> files;
  std::string untried;     ///< why a part of the patch did not run, if one did not
  Strings changed_kernels; ///< the identifiers of those with other code that were launched
  Strings notes;
};

/// Takes the runs of both versions on every set of arguments.
PatchEvidence gather_evidence(const Workspace &workspace, const Change &change,
                              const std::vector<std::array<const Run *, 2>> &runs);

/// Whether the user's own build of the program has other kernels than both that were built here.
bool differs_from_users_build(const Workspace &workspace, const fs::path &program);

} // namespace spillway
