// Limits by kernel pattern, from a TOML file. docs/formats.md describes it.
#pragma once

#include "report/diagnostic.h"

namespace spillway {

constexpr int budget_file_version = 1;

struct BudgetEntry {
  Location place;
  Strings kernels;
  Strings targets;       ///< empty for all
  bool optional = false; ///< it may match no kernel
  std::map<std::string, int> limits;
  Strings allowed; ///< the regressions that `diff` lets pass

  bool is_for(const Target &target) const;
  bool applies_to(const Explanation &one) const;
};

struct Budgets {
  std::vector<BudgetEntry> entries;
  bool of_all_kernels = true; ///< false with `--kernel`, which may leave a pattern without a match

  const BudgetEntry *allowing(const Rule &regression, const Explanation &one) const;
  bool covers(const Explanation &one) const;
  /// The limits that are broken, and the patterns that match nothing.
  Diagnostics breaches(const std::vector<Explanation> &kernels, const std::string &input) const;
};

/// Throws InputError, with the line.
Budgets read_budgets(const fs::path &file);

/// The gate of `explain`. `unread` is what of the input could not be read.
Gate hold_to(const Budgets &budgets, const std::vector<Explanation> &kernels, const Strings &unread,
             const std::string &input);

} // namespace spillway
