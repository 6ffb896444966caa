// Input past these is refused at once. docs/limits.md states them, and those of single formats.
#pragma once

#include <cstdint>

namespace spillway {

constexpr int deepest_nesting = 32;
/// Of one cubin, code object or PTX module, unpacked.
constexpr uint64_t largest_image_bytes = uint64_t{1} << 30;

} // namespace spillway
