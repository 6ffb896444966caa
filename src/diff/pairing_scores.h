// How alike two kernels are whose names differ, by each kind of evidence.
#pragma once

#include "diff/pairing_candidate.h"

namespace spillway::pairing {

/// The larger, the more alike. Nothing for two that cannot be the same kernel.
using Score = std::optional<std::array<int, 3>>;

struct Measure {
  /// Two kernels that have a score should have one of these in common.
  Hashes (*features)(const Candidate &);
  Score (*score)(const Candidate &before, const Candidate &after);
};

/// A template parameter was added or dropped, or a kernel became a template.
extern const Measure other_template_parameters;
/// A tile size or a flag changed. With another type it is another kernel.
extern const Measure other_template_values;
/// Renamed and changed at once. Its source tells, where both sides have that; else its name must.
extern const Measure like_source_or_name;
/// Its variables were renamed with it.
extern const Measure like_statements;
/// With no source to tell, one kernel went and another came that takes the same parameters first.
extern const Measure like_parameters;

/// Whether the one has the other's template arguments, and more that start at `position`.
bool differ_at(const Candidate &a, const Candidate &b, size_t position);

} // namespace spillway::pairing
