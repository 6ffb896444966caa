#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace spillway {

/// A size in x, y and z: threads of a block, or blocks of a grid.
using Dim3 = std::array<int64_t, 3>;

inline int64_t volume(const Dim3 &size) { return size[0] * size[1] * size[2]; }

/// How many dimensions there are, not counting trailing ones of size 1.
inline int rank_of(const Dim3 &size) { return size[2] > 1 ? 3 : size[1] > 1 ? 2 : 1; }

/// "256", or "32 x 8".
inline std::string describe(const Dim3 &size, const char *separator = " x ") {
  std::string text = std::to_string(size[0]);
  for (int i = 1; i < rank_of(size); ++i) text += separator + std::to_string(size[i]);
  return text;
}

struct Geometry {
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};

  int64_t threads(int dimension) const { return grid.at(dimension) * block.at(dimension); }
  /// A double, since it can pass 64 bits.
  double all_threads() const { return static_cast<double>(volume(grid)) * volume(block); }
  bool operator==(const Geometry &) const = default;
};

} // namespace spillway
