#include "replay/floats.h"

#include "replay/element_type.h"
#include "support/parallel.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <limits>

namespace spillway {
namespace {

constexpr size_t piece_bytes = 4 << 20;
constexpr double infinity = std::numeric_limits<double>::infinity();

template <typename Float>
std::span<const Float> read_piece(const ReadBytes &read, uint64_t offset, uint64_t size,
                                  std::vector<Float> &room) {
  room.resize(std::min(piece_bytes, size - offset) / sizeof(Float));
  read(offset, {reinterpret_cast<char *>(room.data()), room.size() * sizeof(Float)});
  return room;
}

template <typename Float> double root_mean_square(uint64_t size, const ReadBytes &read) {
  // The squares of large doubles overflow a double.
  std::conditional_t<sizeof(Float) == sizeof(double), long double, double> sum = 0;
  uint64_t count = 0;
  std::vector<Float> room;
  for (uint64_t offset = 0; offset < size; offset += piece_bytes)
    for (const decltype(sum) value : read_piece(read, offset, size, room))
      if (std::isfinite(value)) {
        sum += value * value;
        ++count;
      }
  return count == 0 ? 0 : static_cast<double>(std::sqrt(sum / count));
}

template <typename Float> double error_in(uint64_t size, const ReadBytes &a, const ReadBytes &b) {
  const double floor = root_mean_square<Float>(size, b);
  double largest = 0;
  std::array<std::vector<Float>, 2> rooms;
  for (uint64_t offset = 0; offset < size; offset += piece_bytes)
    for (const auto [left, right] :
         llvm::zip(read_piece(a, offset, size, rooms[0]), read_piece(b, offset, size, rooms[1]))) {
      const double x = left;
      const double y = right;
      if (x == y || (std::isnan(x) && std::isnan(y))) continue;
      if (!std::isfinite(x) || !std::isfinite(y)) return infinity;
      largest = std::max(largest, std::abs(x - y) / std::max(std::abs(y), floor));
    }
  return largest;
}

} // namespace

void scramble_floats(std::span<char> bytes, int width, uint64_t seed, uint64_t offset) {
  parallel_for((bytes.size() + piece_bytes - 1) / piece_bytes, [&](size_t piece) {
    const size_t end = std::min(bytes.size(), (piece + 1) * piece_bytes);
    for (size_t at = piece * piece_bytes; at + width <= end; at += width) {
      const double value = decode_float({&bytes[at], static_cast<size_t>(width)});
      const double random = random_fraction(~seed, (offset + at) / width);
      if (!std::isinf(value)) // which often marks what is not yet known
        encode_float(value == 0 || std::isnan(value) ? random : value * (1 - (random / 16)), width)
            .copy(&bytes[at], width);
    }
  });
}

double relative_error(uint64_t size, int width, const ReadBytes &a, const ReadBytes &b) {
  const uint64_t whole = size / width * width;
  std::array tails{std::string(size - whole, '\0'), std::string(size - whole, '\0')};
  if (whole < size) {
    a(whole, tails[0]);
    b(whole, tails[1]);
  }
  if (tails[0] != tails[1]) return infinity;
  return (width == 2   ? error_in<_Float16>
          : width == 4 ? error_in<float>
                       : error_in<double>)(whole, a, b);
}

} // namespace spillway
