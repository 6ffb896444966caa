#include "replay/floats.h"

#include "replay/element_type.h"
#include "support/parallel.h"

#include <cmath>
#include <limits>

namespace spillway {
namespace {

constexpr size_t piece_bytes = 4 << 20;

/// Calls `visit(the bytes of a, the bytes of b)` for each float, and for any odd bytes at the end.
template <typename Visit>
void each_float(uint64_t size, int width, const ReadBytes &a, const ReadBytes &b, Visit visit) {
  std::string left;
  std::string right;
  for (uint64_t offset = 0; offset < size; offset += piece_bytes) {
    left.resize(std::min(piece_bytes, size - offset));
    right.resize(left.size());
    if (a) a(offset, left);
    b(offset, right);
    for (size_t at = 0; at < left.size(); at += width)
      visit(std::string_view(left).substr(at, width), std::string_view(right).substr(at, width));
  }
}

double root_mean_square(uint64_t size, int width, const ReadBytes &read) {
  long double sum = 0; // the squares of large doubles overflow a double
  uint64_t count = 0;
  each_float(size, width, nullptr, read, [&](std::string_view, std::string_view bytes) {
    const long double value = decode_float(bytes);
    if (!std::isfinite(value)) return;
    sum += value * value;
    ++count;
  });
  return count == 0 ? 0 : static_cast<double>(std::sqrt(sum / count));
}

} // namespace

void scramble_floats(std::span<char> bytes, int width, uint64_t seed, uint64_t offset) {
  parallel_for((bytes.size() + piece_bytes - 1) / piece_bytes, [&](size_t piece) {
    const size_t end = std::min(bytes.size(), (piece + 1) * piece_bytes);
    for (size_t at = piece * piece_bytes; at + width <= end; at += width) {
      const double value = decode_float({&bytes[at], static_cast<size_t>(width)});
      const double random = random_fraction(~seed, (offset + at) / width);
      if (std::isfinite(value))
        encode_float(value == 0 ? random : value * (1 - (random / 16)), width)
            .copy(&bytes[at], width);
    }
  });
}

double relative_error(uint64_t size, int width, const ReadBytes &a, const ReadBytes &b) {
  const double floor = root_mean_square(size, width, b);
  double largest = 0;
  each_float(size, width, a, b, [&](std::string_view left, std::string_view right) {
    if (left == right) return;
    const double x = decode_float(left);
    const double y = decode_float(right);
    if (std::ssize(left) == width && (x == y || (std::isnan(x) && std::isnan(y)))) return;
    const bool comparable = std::ssize(left) == width && std::isfinite(x) && std::isfinite(y);
    largest = std::max(largest, comparable ? std::abs(x - y) / std::max(std::abs(y), floor)
                                           : std::numeric_limits<double>::infinity());
  });
  return largest;
}

} // namespace spillway
