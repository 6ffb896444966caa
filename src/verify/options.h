#pragma once

#include "toolchain/compile_database.h"
#include "verify/variation.h"

#include <set>

namespace spillway {

struct VerifyOptions {
  Strings program;   ///< with its arguments
  std::string build; ///< a line for `sh`
  std::vector<Strings> also;
  /// Files that the program writes.
  std::vector<fs::path> outputs;
  /// What the program copies back and prints is not compared.
  bool outputs_only = false;
  double tolerance = 0;
  std::optional<uint32_t> seed;
  /// Names of variations, or `sanitizer`.
  Strings skipped;
  /// Runs the programs even where their writes cannot be confined.
  bool unconfined = false;
  /// For a lone source.
  CompilerOptions compiler;
  /// One that is known to give the program's kernels.
  std::optional<Unit> unit;
};

} // namespace spillway
