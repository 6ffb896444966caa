// The cap alone comes first, and nothing that is worse than it is kept. Then come the moves that
// the holders suggest, together where each pays; then shared memory; and last the passes.
#pragma once

#include "fit/binary_evaluator.h"

namespace spillway {

struct FitFound {
  FitEvaluation vendor_cap;
  FitEvaluation patched; ///< the best that needs no pass
  FitEvaluation best;
  int compiles = 0;
  std::string pass_failure; ///< where the passes gave nothing, and a build of theirs failed
  Strings other_roundings;  ///< why candidates were rejected for their rounding
};

/// `declared` holds the user's assumptions.
FitFound search_for_fit(BinaryEvaluator &evaluator, const Schedule &declared, bool with_passes);

} // namespace spillway
