// The file that a launch file names for a buffer's contents.
#pragma once

#include "launch_file/element_type.h"

namespace spillway {

/// Where the elements start, in a NumPy file or in raw bytes. Throws InputError, saying how to
/// convert it, for a file of another format.
uint64_t data_offset(const fs::path &file, std::string_view bytes, const ElementType &type);

} // namespace spillway
