// Which lanes of a wave get past a condition.
#pragma once

#include "ir/lanes.h"

namespace spillway {

using LaneMask = uint64_t;

/// What to make of a condition that data of each thread's own decide.
enum class OnData { all_pass, not_known };

/// The lanes for which `condition` can be `wanted`. A bounds check is taken to let all through;
/// nothing where an equality, which picks a few, cannot be worked out.
std::optional<LaneMask> lanes_where(LaneEvaluator &wave, const llvm::Value *condition, bool wanted,
                                    OnData on_data = OnData::all_pass, int depth = 0);

} // namespace spillway
