#pragma once

#include "runner/protocol.h"

namespace spillway {

/// Gives every float a random mantissa. Small integers as data hide changes in which multiplies and
/// adds are fused. Each value shrinks by less than a sixteenth, so that it stays in the range that
/// the kernel expects; zero becomes a number in [0, 1). Then it is multiplied by `scale`.
void scramble_floats(std::span<char> bytes, int width, uint64_t seed, uint64_t offset,
                     double scale = 1);
/// The same for some members of each struct. The others stay.
void scramble_floats(std::span<char> bytes, const FloatMembers &members, uint64_t seed,
                     uint64_t offset, double scale = 1);

/// The largest `|a - b| / max(|b|, the root mean square of b)`. Infinite when a value that is not
/// finite differs.
double relative_error(uint64_t size, int width, const ReadBytes &a, const ReadBytes &b);

/// The same for an array of structs, each of whose floats is held to its own root mean square. All
/// their other bytes must be equal.
double relative_error(uint64_t size, const FloatMembers &members, const ReadBytes &a,
                      const ReadBytes &b);

} // namespace spillway
