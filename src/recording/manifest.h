// The JSON inside a recording. Its field names are part of the format.
#pragma once

#include "recording/recording.h"

namespace spillway {

std::string write_manifest(const Recording &recording);

/// Throws InputError unless every field that docs/formats.md asks for is there, and every index is
/// in range.
Recording read_manifest(std::string_view text);

} // namespace spillway
