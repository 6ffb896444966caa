#pragma once

#include "checks/check.h"
#include "checks/diagnostic.h"
#include "toolchain/left_out.h"

namespace spillway {

constexpr int json_schema = 1;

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
  std::vector<LeftOut> skipped;
  bool summary_only = false;
  std::string input;
  Strings named_targets;      ///< by --target
  std::string kernel_pattern; ///< of --kernel
  Strings failures;           ///< those of `skipped` that the user named, and so expects to be read
  std::optional<Gate> gate;   ///< with --budgets
};

/// The worst first: errors, spills, the costliest finding, lost occupancy, and then size.
std::vector<const Explanation *> ranked(const std::vector<Explanation> &kernels);
/// One finding, and all the kernels that have one of its check on its line.
struct FoldedFinding {
  const Finding *finding = nullptr;         ///< the costliest of them
  std::vector<const Explanation *> kernels; ///< that one's first
};
/// The costliest first. Those of different targets stay apart.
std::vector<FoldedFinding> folded_findings(const std::vector<Explanation> &kernels);

/// Occupancy in a unit that stays the same when the width of a wave changes.
int threads_in_flight(const Explanation &one);
/// The same kernel under another launch.
void relaunch(Explanation &one, const AssumedLaunch &launch);

struct CheckPages {
  std::span<const Check *const> checks;
};

constexpr std::array severity_names{"note", "warning", "error"};
constexpr std::array value_kind_names{"data", "address", "control", "unattributed"};
constexpr std::array quality_names{"description", "expression", "variable"};
constexpr std::array fate_names{"kept", "fully_unrolled", "removed"};
constexpr std::array limiter_names{"none",          "registers", "scalar_registers",
                                   "shared_memory", "barriers",  "block_size"};
constexpr std::array origin_names{"option", "kernel_attribute", "launch_site", "launch_bounds",
                                  "assumed"};

} // namespace spillway
