// Which loop makes a compile slow.
#pragma once

#include "analysis/explanation.h"

namespace spillway {

/// The unrolled loop that makes up most of a large kernel, if one does.
const LoopReport *loop_behind_size(const Explanation &kernel);

/// For a compile that never finished: what the source asks for that makes the most code.
std::string likely_cause_of_slow_compile(const SourceModel &source);

} // namespace spillway
