#pragma once

#include "checks/check.h"

namespace spillway {

/// What one source or binary took to build, for one target.
struct BuildCost {
  std::string name;
  std::string target;
  BinarySize size;
  std::vector<Cost> stages; ///< empty for a binary
};

struct ExplainReport {
  std::vector<Explanation> kernels;
  std::vector<BuildCost> builds; ///< with --compile-time
  Strings skipped;
  bool summary_only = false;
};

struct CheckPages {
  std::span<const Check *const> checks;
};

constexpr std::array severity_names{"note", "warning", "error"};
constexpr std::array value_kind_names{"data", "address", "control", "unattributed"};

} // namespace spillway
