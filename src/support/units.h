#pragma once

#include <cstdint>
#include <string>

namespace spillway {

/// Three significant digits, in us, ms or s.
std::string duration_text(double microseconds);
std::string bytes_text(uint64_t bytes);

} // namespace spillway
