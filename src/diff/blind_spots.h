// A gate fails where it could not look, since kernels that it did not see would pass for removed.
#pragma once

#include "diff/diff.h"

namespace spillway {

/// Of one build: the parts that were left out, and the named targets that it has no code for.
Diagnostics blind_spots(const ExplainReport &report);

/// The same for two. Their kernels are those of `report`.
void add_blind_spots(DiffReport &report, const ExplainReport &before, const ExplainReport &after,
                     const Budgets &budgets);

} // namespace spillway
