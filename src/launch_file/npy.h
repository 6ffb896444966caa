#pragma once

#include "launch_file/element_type.h"

namespace spillway {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// Where the data starts in a NumPy file. Throws InputError unless it is `type`, little-endian, in
/// C order, and just as long as its shape says.
uint64_t npy_data_offset(std::string_view bytes, const std::string &name, const ElementType &type);

} // namespace spillway
