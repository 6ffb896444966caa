// Limits by kernel pattern, from a TOML file. docs/formats.md describes it.
#pragma once

#include "checks/explain_report.h"

namespace spillway {

constexpr int budget_file_version = 1;

struct BudgetEntry {
  Location place;
  Strings kernels;
  Strings targets;       ///< empty for all
  bool optional = false; ///< it may match no kernel
  std::map<std::string, int> limits;
  std::optional<Dim3> block;
  Strings allowed; ///< the regressions that `diff` lets pass

  bool is_for(const Target &target) const;
  bool applies_to(const Explanation &one) const;
};

struct Budgets {
  std::vector<BudgetEntry> entries;
  bool of_all_kernels = true; ///< false with `--kernel`, which may leave a pattern without a match

  const BudgetEntry *allowing(const Rule &regression, const Explanation &one) const;
  bool covers(const Explanation &one) const;
  /// Works its occupancy out for the block that the last entry with one gives it.
  void give_block(Explanation &one) const;
  /// Fails on the limits that are broken, and on the patterns that match nothing.
  Gate judge(const std::vector<Explanation> &kernels, const std::string &input) const;
};

/// Throws InputError, with the line.
Budgets read_budgets(const fs::path &file);

/// The gate of `explain`.
Gate hold_to(const Budgets &budgets, const ExplainReport &report);

} // namespace spillway
