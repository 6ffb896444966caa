// What the text and the Markdown of a comparison share.
#pragma once

#include "diff/diff.h"
#include "report/text_layout.h"

namespace spillway {

/// One figure of a kernel in both builds. A side that lacks the kernel has nothing.
struct FigureChange {
  std::string name;
  std::optional<int> before;
  std::optional<int> after;
};
/// All that the target has, in the same order for every target.
std::vector<FigureChange> figures_of(const KernelChange &change);

/// The failures, and then the verdict with `tally`.
std::string gate_text(const Gate &gate, const std::string &tally, const Style &style);
/// "3 kernels held to budgets"
std::string budgets_tally(const Gate &gate);

} // namespace spillway
