// The values of options that have a form of their own. Each throws InputError.
#pragma once

#include "analysis/unroll_trials.h"
#include "moves/hints/assume.h"
#include "profile/profiling.h"
#include "tune/search.h"

namespace spillway {

/// `X[,Y[,Z]]`, also with `x` between them.
Dim3 parse_block(const std::string &text);
/// `FILE:LINE`
NamedLine parse_line(const std::string &text);
/// `FILE:FIRST-LAST`, or `FILE:LINE`
LineRange parse_lines(const std::string &text);
/// `FILE:LINE=1,2,4,8`; without the factors, those four.
UnrollQuestion parse_unroll(const std::string &text);
/// `NAME=N` or `NAME<N`
Assumption parse_assumption(const std::string &text);
/// `I,N`, with I below N.
Shard parse_shard(const std::string &text);
/// A number of MiB, or a number with `M`, `MB`, `MiB`, `G`, `GB` or `GiB`.
uint64_t parse_memory(const std::string &text);

} // namespace spillway
