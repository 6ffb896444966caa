#include "runner/floats.h"

#include "launch_file/element_type.h"
#include "support/parallel.h"

#include <cmath>
#include <limits>

namespace spillway {
namespace {

constexpr size_t piece_bytes = 2 << 20;
constexpr size_t pieces_in_memory = 16;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// `work(values, begin, end)` for each piece of `size` bytes, on all cores. `values` has a batch
/// from each reader.
template <typename Float>
auto map_pieces(uint64_t size, const std::vector<ReadBytes> &readers, const auto &work) {
  constexpr size_t piece = piece_bytes / sizeof(Float);
  const uint64_t count = size / sizeof(Float);
  std::vector<std::vector<Float>> values(readers.size());
  std::vector<decltype(work(values, 0, 0))> results((count + piece - 1) / piece);
  for (uint64_t first = 0; first < count; first += pieces_in_memory * piece) {
    const size_t held = std::min<uint64_t>(pieces_in_memory * piece, count - first);
    for (size_t i = 0; i < readers.size(); ++i) {
      values[i].resize(held);
      readers[i](first * sizeof(Float),
                 {reinterpret_cast<char *>(values[i].data()), held * sizeof(Float)});
    }
    parallel_for((held + piece - 1) / piece, [&](size_t i) {
      results[(first / piece) + i] = work(values, i * piece, std::min(held, (i + 1) * piece));
    });
  }
  return results;
}

template <typename Float> double root_mean_square(uint64_t size, const ReadBytes &read) {
  struct Squares {
    // The squares of large doubles overflow a double.
    std::conditional_t<sizeof(Float) == sizeof(double), long double, double> sum = 0;
    uint64_t count = 0;
  };
  const auto squares_in = [](const auto &values, size_t begin, size_t end) {
    Squares part;
    for (size_t i = begin; i < end; ++i)
      if (const decltype(part.sum) value = values[0][i]; std::isfinite(value))
        part = {part.sum + (value * value), part.count + 1};
    return part;
  };
  Squares all;
  for (const Squares &part : map_pieces<Float>(size, {read}, squares_in))
    all = {all.sum + part.sum, all.count + part.count};
  return all.count == 0 ? 0 : static_cast<double>(std::sqrt(all.sum / all.count));
}

template <typename Float> double error_in(uint64_t size, const ReadBytes &a, const ReadBytes &b) {
  const double floor = root_mean_square<Float>(size, b);
  const auto largest_in = [&](const auto &values, size_t begin, size_t end) {
    double largest = 0;
    for (size_t i = begin; i < end; ++i) {
      const double x = values[0][i];
      const double y = values[1][i];
      if (x == y || (std::isnan(x) && std::isnan(y))) continue;
      if (!std::isfinite(x) || !std::isfinite(y)) return infinity;
      largest = std::max(largest, std::abs(x - y) / std::max(std::abs(y), floor));
    }
    return largest;
  };
  return size == 0 ? 0 : std::ranges::max(map_pieces<Float>(size, {a, b}, largest_in));
}

void scramble(std::span<char> number, uint64_t seed, uint64_t offset, double scale) {
  const int width = static_cast<int>(number.size());
  const double value = decode_float({number.data(), number.size()});
  const double random = random_fraction(~seed, offset / width);
  if (!std::isinf(value)) // which often marks what is not yet known
    encode_float(scale * (value == 0 || std::isnan(value) ? random : value * (1 - (random / 16))),
                 width)
        .copy(number.data(), width);
}

} // namespace

void scramble_floats(std::span<char> bytes, int width, uint64_t seed, uint64_t offset,
                     double scale) {
  parallel_for((bytes.size() + piece_bytes - 1) / piece_bytes, [&](size_t piece) {
    const size_t end = std::min(bytes.size(), (piece + 1) * piece_bytes);
    for (size_t at = piece * piece_bytes; at + width <= end; at += width)
      scramble(bytes.subspan(at, width), seed, offset + at, scale);
  });
}

void scramble_floats(std::span<char> bytes, const FloatMembers &members, uint64_t seed,
                     uint64_t offset, double scale) {
  const uint64_t stride = members.stride;
  parallel_for((bytes.size() + piece_bytes - 1) / piece_bytes, [&](size_t piece) {
    const uint64_t begin = offset + (piece * piece_bytes);
    const uint64_t end = offset + std::min(bytes.size(), (piece + 1) * piece_bytes);
    const uint64_t skipped = (std::max(begin, members.start) - members.start) / stride;
    for (uint64_t element = members.start + (skipped * stride); element < end; element += stride)
      for (const auto &[place, width] : members.widths)
        if (const uint64_t at = element + place; begin <= at && at + width <= end)
          scramble(bytes.subspan(at - offset, width), seed, at, scale);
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

double relative_error(uint64_t size, const FloatMembers &members, const ReadBytes &a,
                      const ReadBytes &b) {
  std::array whole{std::string(size, '\0'), std::string(size, '\0')};
  a(0, whole[0]);
  b(0, whole[1]);
  double largest = 0;
  for (const auto &[place, width] : members.widths) {
    std::array<std::string, 2> floats;
    for (size_t side = 0; side < 2; ++side)
      for (uint64_t at = members.start + place; at + width <= size; at += members.stride) {
        floats.at(side).append(whole.at(side), at, width);
        whole.at(side).replace(at, width, width, '\0');
      }
    const auto reader = [](const std::string &bytes) -> ReadBytes {
      return [&bytes](uint64_t offset, std::span<char> out) {
        bytes.copy(out.data(), out.size(), offset);
      };
    };
    largest = std::max(
        largest, relative_error(floats[0].size(), width, reader(floats[0]), reader(floats[1])));
  }
  return whole[0] == whole[1] ? largest : infinity;
}

} // namespace spillway
