// The last word on `tune`'s patch: the rebuilt program.
#pragma once

#include "tune/tune.h"
#include "verify/options.h"
#include "verify/verification.h"

namespace spillway {

struct ProgramCheck {
  std::optional<Verification> verification; ///< of the patch that is left
  std::string reason;                       ///< why there is none
};

/// Verifies the patch, and withdraws from `result` that of each kernel which makes it fail. Without
/// a program in `options`, or a way to build it, the patch stays and the reason says so.
/// `of_start` is the verdict on the result's `start` alone.
ProgramCheck check_whole_program(TuneResult &result, VerifyOptions options,
                                 const std::optional<Verification> &of_start = {});

} // namespace spillway
