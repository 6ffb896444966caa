#include "verify/numbers.h"

#include "support/text.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace spillway {
namespace {

template <typename T> T load(const char *bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename T> void store(char *bytes, T value) { std::memcpy(bytes, &value, sizeof value); }

/// Read as a float, an integer of a usual size is subnormal or a NaN, and far outside this range.
bool is_usual_size(double value) { return std::abs(value) > 0x1p-50 && std::abs(value) < 0x1p50; }

bool is_small_integer(const char *word) {
  return std::abs(int64_t{load<int32_t>(word)}) < (1 << 27);
}

bool is_text(const char *word) {
  return std::all_of(word, word + 4, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

bool is_address(const char *word) {
  const uint64_t top = load<uint64_t>(word) >> 40;
  return top >= 0x50 && top <= 0x7f;
}

/// The elements of a sample that speak for a kind of float, and those that speak against it.
struct Tally {
  size_t floats = 0;
  size_t others = 0;

  bool agrees() const { return floats > 0 && others * 50 <= floats; }
};

} // namespace

Number number_behind(std::string_view parameter_type) {
  constexpr std::array<std::pair<const char *, Number>, 8> spellings{{
      {"^(__nv_bfloat16|__nv_bfloat162|c10::BFloat16)$", Number::bfloat},
      {"^((__)?half[0-9]*|_Float16|c10::Half)$", Number::half},
      {"^float[0-9]*$", Number::float32},
      {"^double[0-9]*(_[0-9]+a)?$", Number::float64},
      {"^(bool|(unsigned |signed |u)char[0-9]*)$", Number::int8},
      {"^(unsigned |u)?short[0-9]*$", Number::int16},
      {"^(unsigned |u)?int[0-9]*$", Number::int32},
      {"^(unsigned |u)?long( ?long)?[0-9]*$", Number::int64},
  }};
  const auto parts = match("^ *([^*]*[^* ]) *\\*[^*]*$", parameter_type);
  if (parts.empty()) return Number::unknown;
  const std::string name = replaced(replaced(std::string(parts[1]), " const", ""), " volatile", "");
  for (const auto &[spelling, number] : spellings)
    if (!match(spelling, name).empty()) return number;
  return Number::unknown;
}

Number guess_number(std::string_view bytes) {
  constexpr size_t most_samples = 4096;
  if (bytes.size() % 4 != 0) return Number::unknown;
  if (bytes.size() == 4)
    return is_usual_size(load<float>(&bytes.front())) ? Number::some_float32 : Number::unknown;
  Tally singles;
  Tally doubles;
  size_t texts = 0;
  bool low_words_are_zero = true;
  const size_t step = 8 * ((bytes.size() / 8 / most_samples) | 1);
  for (size_t at = 0; at + 8 <= bytes.size(); at += step) {
    const char *low = &bytes[at];
    if (is_address(low)) return Number::unknown;
    for (const char *word : {low, low + 4}) {
      if (is_small_integer(word)) continue;
      ++(is_usual_size(load<float>(word)) ? singles.floats : singles.others);
      texts += is_text(word) ? 1 : 0;
    }
    if (!is_small_integer(low) || !is_small_integer(low + 4))
      ++(is_usual_size(load<double>(low)) ? doubles.floats : doubles.others);
    low_words_are_zero &= load<int32_t>(low) == 0;
  }
  const bool can_be_doubles = doubles.agrees() && bytes.size() % 8 == 0;
  if (texts >= 16 && texts == singles.floats + singles.others) return Number::unknown;
  if (singles.agrees() && !(low_words_are_zero && can_be_doubles)) return Number::some_float32;
  return can_be_doubles ? Number::some_float64 : Number::unknown;
}

size_t width_of(Number number) {
  constexpr std::array<size_t, 11> widths{4, 1, 2, 4, 8, 2, 2, 4, 8, 4, 8};
  return widths.at(static_cast<size_t>(number));
}

bool is_float_at(Number number, const char *element) {
  if (number < Number::some_float32) return holds_floats(number);
  return number == Number::some_float32
             ? load<int32_t>(element) == 0 || !is_small_integer(element)
             : load<int64_t>(element) == 0 || !is_small_integer(element + 4);
}

double load_float(Number number, const char *element) {
  if (width_of(number) == 4) return load<float>(element);
  if (width_of(number) == 8) return load<double>(element);
  if (number == Number::half) return static_cast<float>(load<_Float16>(element));
  return std::bit_cast<float>(uint32_t{load<uint16_t>(element)} << 16);
}

void store_float(Number number, char *element, double value) {
  const auto single = static_cast<float>(value);
  if (width_of(number) == 4) return store(element, single);
  if (width_of(number) == 8) return store(element, value);
  if (number == Number::half) return store(element, static_cast<_Float16>(single));
  store(element, static_cast<uint16_t>(std::bit_cast<uint32_t>(single) >> 16));
}

std::string element_text(Number number, std::string_view element) {
  std::array<char, 8> padded{};
  element.copy(padded.data(), padded.size());
  if (element.size() == width_of(number) && is_float_at(number, padded.data())) {
    const double value = load_float(number, padded.data());
    return element.size() == 8 ? fmt::to_string(value) : fmt::to_string(static_cast<float>(value));
  }
  if (number == Number::unknown) return fmt::format("{:#x}", load<uint64_t>(padded.data()));
  return fmt::to_string(element.size() == 4 ? load<int32_t>(padded.data())
                                            : load<int64_t>(padded.data()));
}

} // namespace spillway
