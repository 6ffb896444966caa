// Chooses the uploads to vary, so that both programs get the same data.
#pragma once

#include "verify/trace.h"

namespace spillway {

struct VariationPlan {
  DataVariation variation; ///< without its kind and seed
  /// False if the patch changes what is uploaded, say to values that the host derives from the
  /// input. The two may then get unlike data, and a difference proves nothing.
  bool is_alike = true;
};

/// From runs on the program's own inputs.
VariationPlan plan_variation(const RunTrace &original, const RunTrace &patched);
/// Whether an upload that both make was varied in one alone.
bool were_varied_unalike(const RunTrace &original, const RunTrace &patched);

} // namespace spillway
