// A kernel as the passes of `pair_kernels` see it.
#pragma once

#include "analysis/explanation.h"

namespace spillway::pairing {

/// Sorted, and each once.
using Hashes = std::vector<size_t>;
Hashes sorted_set(Hashes hashes);

/// The lines of its source that tell what it does. Empty where the source was not at hand.
struct Lines {
  Hashes exact;
  Hashes without_numbers;
  Hashes without_names; ///< nor numbers
};

struct Candidate {
  const Explanation *one = nullptr;
  size_t index = 0;
  std::string chip;
  std::string signature;
  /// Compilers number the lambdas of a function in order, and C++ AMP's by line, so an edit of one
  /// renames the others. These are its numbers, which the fields below leave out.
  std::vector<long long> lambda_numbers;
  std::string name;
  std::string stem; ///< its name without template arguments
  std::string identifier;
  Strings words;     ///< of its identifier, in lower case
  std::string plain; ///< those, joined
  Strings arguments;
  Strings shapes; ///< those, without namespaces and with `#` for each value
  /// Those that are types. A class that the other build lacks may have been renamed, and is `?`.
  std::string types;
  Strings parameters; ///< their types, where its symbol has them
  std::string path;   ///< of its origin, the same in both builds
  std::string home;   ///< its origin's file name, if kernels of other files have the same name
  bool name_is_in_both = false;
  Lines lines;
  std::optional<size_t> pair;     ///< its place among the pairs
  std::optional<size_t> previous; ///< the pair of the last lambda before it that has one

  const Kernel &kernel() const { return one->kernel; }
  bool is_lambda() const { return !lambda_numbers.empty(); }
  bool has_lines() const { return !lines.exact.empty(); }
};
using Side = std::vector<Candidate>;
using Group = std::vector<Candidate *>;

std::array<Side, 2> sides_of(const std::vector<Explanation> &before,
                             const std::vector<Explanation> &after);

} // namespace spillway::pairing
