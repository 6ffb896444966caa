#pragma once

#include "toolchain/compile_database.h"

namespace spillway {

/// What `tune` and `profile` take: a recording, a launch file, or a program to record.
struct Launches {
  std::string input;
  Strings program;

  /// Claims the outputs, and throws now for what would fail after the program has run.
  void require_sound(std::string_view command, const fs::path &source,
                     const CompilerOptions &compiler, const Strings &outputs) const;
  bool is_launch_file() const;
  /// Records a program into `scratch`, without the memory of kernels that are none of the
  /// project's.
  fs::path recording(const TempDir &scratch, const fs::path &source,
                     const CompilerOptions &compiler, const std::string &kernel_pattern) const;
};

} // namespace spillway
