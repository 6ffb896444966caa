#pragma once

#include "source/model.h"

namespace spillway {

/// From the `...` to the name of the pack that a kernel's parameters end in, if they do. One
/// instantiation does not show what it holds in another.
std::optional<Span> parameter_pack(const FileTexts &texts, const SourceKernel &kernel);

} // namespace spillway
