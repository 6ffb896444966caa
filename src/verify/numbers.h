// What the bytes of a buffer stand for. A copy has no type, so it is taken from the kernel
// parameter that the buffer is passed as, or else from the bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace spillway {

enum class Number : uint8_t {
  unknown,
  int8,
  int16,
  int32,
  int64,
  half,
  bfloat,
  float32,
  float64,
  /// Guessed from the bytes, so only the words that look like floats are taken for floats.
  some_float32,
  some_float64,
};

/// For a pointer such as `float4 const*` or `uint*`. Unknown for structs, `void*` and values.
Number number_behind(std::string_view parameter_type);
/// `some_float32`, `some_float64` or unknown.
Number guess_number(std::string_view bytes);
inline Number known_or_guessed(Number declared, std::string_view bytes) {
  return declared != Number::unknown ? declared : guess_number(bytes);
}

inline bool holds_floats(Number number) { return number >= Number::half; }
size_t width_of(Number number);
/// False for an element that is to be taken as an integer.
bool is_float_at(Number number, const char *element);
double load_float(Number number, const char *element);
void store_float(Number number, char *element, double value);
/// With enough digits to tell any two apart.
std::string element_text(Number number, std::string_view element);

} // namespace spillway
