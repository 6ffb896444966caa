// Compares two builds kernel by kernel, and judges the newer.
#pragma once

#include "checks/explain_report.h"
#include "diff/budgets.h"
#include "diff/causes.h"
#include "diff/pairing.h"

namespace spillway {

struct KernelChange {
  enum Status { regressed, improved, changed, added, removed, unchanged };
  Status status = unchanged;
  std::optional<Explanation> before;
  std::optional<Explanation> after;
  KernelPair::Basis basis = KernelPair::signature;
  std::vector<Cause> causes;
  std::vector<Finding> new_findings;
  Strings notes;

  const Explanation &latest() const { return after ? *after : *before; }
  bool is_renamed() const { return before && after && before->kernel.name != after->kernel.name; }
};
constexpr std::array status_names{"regressed", "improved", "changed",
                                  "added",     "removed",  "unchanged"};

struct DiffReport {
  std::string old_input;
  std::string new_input;
  std::vector<KernelChange> kernels; ///< by status
  Gate gate;
  Strings notes;

  /// "1 regressed, 3 unchanged"
  std::string tally() const;
};

DiffReport compare(ExplainReport before, ExplainReport after, const Budgets &budgets);

} // namespace spillway
