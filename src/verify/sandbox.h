// Runs a command so that what it writes stays in scratch folders. `spillway-sandbox` sets that up
// around itself, since Spillway has threads and cannot.
#pragma once

#include "support/process.h"

namespace spillway {

enum class Confinement : uint8_t {
  /// In a mount namespace. Scratch copies stand at the paths of the user's folders, and writes to
  /// any other place go to a layer that is thrown away.
  mounts,
  /// Writes outside the scratch folders are refused.
  landlock,
  none,
};

/// The best that works here. SPILLWAY_CONFINEMENT=landlock or none passes over the better ones.
Confinement available_confinement(Confinement wanted = Confinement::mounts);

struct SandboxJob {
  Confinement confinement = Confinement::none;
  /// Each scratch folder that may be written, and where the command sees it.
  std::vector<std::pair<fs::path, fs::path>> writable;
  /// Takes standard output as `stdout`, and standard error as `stderr`. It must be writable.
  fs::path folder;
  fs::path input = "/dev/null";
  /// Copied to `folder` as `output-N`, if the command wrote them.
  std::vector<fs::path> outputs;
  Strings arguments;
  fs::path directory;
  std::map<std::string, std::string> environment;
};

struct SandboxExit {
  Exit exit; ///< without output
  double seconds = 0;
};

SandboxExit run_in_sandbox(const SandboxJob &job, double timeout_seconds);
/// The whole of `spillway-sandbox`.
int serve_sandbox(const fs::path &job_file);

/// Each confines the calling process and its children for good. Throws Error where it cannot.
void confine_by_mounts(const SandboxJob &job);
void confine_by_landlock(const SandboxJob &job);

} // namespace spillway
