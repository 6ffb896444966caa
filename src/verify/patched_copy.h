#pragma once

#include "verify/workspace.h"

namespace spillway {

/// A built copy of the user's folders with a change in it. While this lasts, the process works
/// there: it is the current folder, and paths in the environment lead to it.
class PatchedCopy {
public:
  /// Throws PatchDoesNotBuild.
  PatchedCopy(const Change &change, VerifyOptions options);
  PatchedCopy(const PatchedCopy &) = delete;
  PatchedCopy &operator=(const PatchedCopy &) = delete;
  ~PatchedCopy();

  /// A word of a command, with the user's paths made those of the copy.
  std::string inside(std::string word) const { return workspace_.relocated(std::move(word)); }
  fs::path users_path(const fs::path &path) const { return workspace_.users_path(path); }

private:
  VerifyOptions options_;
  Workspace workspace_;
  fs::path home_ = fs::current_path();
  std::map<std::string, std::optional<std::string>> variables_; ///< as they were
};

} // namespace spillway
