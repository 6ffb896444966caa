#pragma once

#include "replay/element_type.h"

namespace spillway {

/// Where the data starts in a NumPy file. Throws InputError unless it is `type`, little-endian and
/// in C order.
uint64_t npy_data_offset(const fs::path &file, const ElementType &type);

} // namespace spillway
