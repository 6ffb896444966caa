// Where a launch's buffers hold floats, as the kernel's parameters tell.
#pragma once

#include "runner/protocol.h"
#include "source/model.h"

namespace spillway {

/// The regions that are reached only as floats of one width.
std::map<int, int> float_regions(const Launch &launch, const std::vector<Parameter> &parameters);

/// Those that are reached only as one array of structs, with floats among their members.
std::map<int, FloatMembers> struct_regions(const Launch &launch,
                                           const std::vector<Parameter> &parameters);

} // namespace spillway
