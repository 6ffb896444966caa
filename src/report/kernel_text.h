// One kernel of an explanation, as text.
#pragma once

#include "checks/explain_report.h"
#include "report/text_layout.h"

namespace spillway {

/// Leaves out the columns that have only their heading: those of what a target does not have.
std::string table_of_filled_columns(std::vector<Strings> rows, std::string alignment,
                                    std::string_view indent);
std::string finding_text(const Finding &finding, const Style &style);
/// `in_full` lists every holder, the scalar ones too.
std::string snapshot_text(const Snapshot &snapshot, std::string_view title, bool in_full,
                          const Words &words, const Style &style);

inline bool awaits_linking(const Explanation &one) { return !one.kernel.unlinked_calls().empty(); }

/// The findings that are told in full, each with the count of kernels that it stands for.
using FoldedFindings = std::map<const Finding *, size_t>;
std::string kernel_text(const Explanation &one, const FoldedFindings &folded, const Style &style);

} // namespace spillway
