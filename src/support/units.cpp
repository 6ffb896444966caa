#include "support/units.h"

#include <fmt/format.h>

#include <array>

namespace spillway {
namespace {

std::string three_digits(double value, std::string_view unit) {
  return fmt::format("{:.{}f} {}", value, value >= 100 ? 0 : value >= 10 ? 1 : 2, unit);
}

} // namespace

std::string duration_text(double microseconds) {
  if (microseconds >= 1e6) return three_digits(microseconds / 1e6, "s");
  return microseconds >= 1e3 ? three_digits(microseconds / 1e3, "ms")
                             : three_digits(microseconds, "us");
}

std::string bytes_text(uint64_t bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return three_digits(value, units[unit]);
}

} // namespace spillway
