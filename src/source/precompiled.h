// As support/precompiled.h, for the layers that use the model of a source.
#pragma once

#include "source/model.h"
#include "source/tokens.h"
#include "support/precompiled.h"

namespace spillway::precompiled {

inline void model_types(SourceModel &model, SourceKernel &kernel, Span &span, Edit &edit,
                        Token &token) {
  copy_and_move(model);
  in_containers(kernel, span, edit, token);
}

} // namespace spillway::precompiled
