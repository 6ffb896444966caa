// Runs the user's own build and test on a patched copy of their folder.
#pragma once

#include "verify/change.h"

namespace spillway {

struct UserCheck {
  enum Outcome { passed, failed, fails_without_patch };
  std::string command;
  Outcome outcome = passed;
  std::string failure; ///< how the command ended, and the last lines that it printed
};

/// `command` is a line for `sh`, and runs in the copy of the current folder. Throws InputError for
/// a folder that is too large to copy.
UserCheck check_patched_copy(const std::string &command, const Change &change);

} // namespace spillway
