#pragma once

#include <string>
#include <string_view>

namespace spillway {

/// XXH3, 128 bits, as 32 hexadecimal digits. Recordings store these, so it must not change.
std::string hash_of(std::string_view bytes);

} // namespace spillway
