// Whole CUDA programs, made from a seed, whose kernels and launches depend on macros, `#if`s,
// typedefs, templates, lambdas and literals. Every build of one is free of races.
#pragma once

#include "support/text.h"

namespace spillway {

/// Each kernel `k0`, `k1`... is launched with these, and has `n` and `w` as its integers.
constexpr int random_kernels = 12;
constexpr int random_grid = 4;
constexpr int random_block = 256;
constexpr int random_n = 1000;
constexpr int random_w = 7;

/// It prints a line for each launch. It includes show.h.
std::string random_program(unsigned seed);

/// A build other than the one that a patch was made for, which has `-DNDEBUG` alone.
struct OtherBuild {
  Strings options;
  /// What the user types over, in the original and in the patched program alike.
  std::vector<std::pair<std::string, std::string>> edits;

  std::string edited(std::string program) const;
};

/// The first is that build itself. Between them, the others have each option and each edit.
std::vector<OtherBuild> other_builds(unsigned seed);

} // namespace spillway
