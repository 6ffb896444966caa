// The number types that a launch file can name.
#pragma once

#include "source/model.h"

#include <span>

namespace spillway {

struct ElementType {
  std::string name;
  Scalar scalar;
  int lanes = 1; ///< 4 for `float4`

  int bytes() const { return scalar.bytes * lanes; }
};

/// Takes C's, OpenCL's and NumPy's spellings, in any letter case.
std::optional<ElementType> find_element_type(std::string_view name);
Strings element_type_names();

std::string encode_integer(int64_t value, int bytes);
std::string encode_float(double value, int bytes);
int64_t decode_integer(std::string_view bytes, bool is_signed);
double decode_float(std::string_view bytes);

/// The value at `index` of a seeded sequence (SplitMix64), the same on every machine.
uint64_t random_bits(uint64_t seed, uint64_t index);
/// The same, as a number in [0, 1).
double random_fraction(uint64_t seed, uint64_t index);

} // namespace spillway
