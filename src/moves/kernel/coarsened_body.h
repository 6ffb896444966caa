// The body of a kernel, with each statement taken for several elements before the next.
#pragma once

#include "moves/formatting.h"
#include "moves/kernel/rewrite.h"
#include "moves/launch/request.h"

namespace spillway {

struct CoarsenedBody {
  Edits edits; ///< none if the body does not depend on its thread in this dimension
  Coarsening names;
};

/// Throws Refusal for a body that it cannot rewrite.
CoarsenedBody coarsened_body(const ParsedFunction &kernel, const Formatting &format,
                             const std::vector<int> &dimensions, const Draft &draft);

} // namespace spillway
