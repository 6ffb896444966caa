// Where a launch's buffers hold floats, as the kernel's parameters tell.
#pragma once

#include "runner/protocol.h"
#include "source/float_layouts.h"

namespace spillway {

/// The regions that are reached only as floats of one width.
std::map<int, int> float_regions(const Launch &launch, const std::vector<Parameter> &parameters);

/// Those that are reached only as one array of structs, with floats among their members.
std::map<int, FloatMembers> struct_regions(const Launch &launch,
                                           const std::vector<Parameter> &parameters);

/// Adds the regions that no pointer among the parameters reaches.
void add_other_regions(const Launch &launch, const OtherMemory &memory,
                       std::map<int, int> &float_bytes, std::map<int, FloatMembers> &float_members);

} // namespace spillway
