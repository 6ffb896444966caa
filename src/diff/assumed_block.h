// Occupancy depends on the block size, which a binary seldom tells. A gate says where it guessed.
#pragma once

#include "checks/diagnostic.h"

namespace spillway {

bool has_assumed_block(const Explanation &one);

/// Says so in a failure that is about its occupancy.
void mention_assumed_block(Diagnostic &failure, const Explanation &one);

/// One note for all the kernels that keep `min_waves` with an assumed block.
Diagnostics note_on_kept_waves(const std::vector<const Explanation *> &kernels,
                               const std::string &input);

/// For a kernel that loses no occupancy with the assumed block, and would with another.
Diagnostics note_on_other_blocks(const Explanation &before, const Explanation &after,
                                 const std::string &input);

} // namespace spillway
