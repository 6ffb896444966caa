#include "verify/variation.h"

#include <llvm/Support/xxhash.h>

#include <cmath>
#include <cstring>

namespace spillway {
namespace {

/// Larger ones mark what is not yet known, as FLT_MAX does.
constexpr double largest_datum = 1e30;
constexpr size_t fewest_sorted = 8;

uint64_t random_word(uint64_t seed, uint64_t index) {
  const std::array words{seed, index};
  return llvm::xxh3_64bits({reinterpret_cast<const uint8_t *>(words.data()), sizeof words});
}

double fraction_of(uint64_t word) { return static_cast<double>(word >> 11) * 0x1p-53; }

bool is_ascending(std::span<const char> bytes, Number number) {
  const size_t width = width_of(number);
  const size_t count = bytes.size() / width;
  const auto at = [&](size_t i) { return load_float(number, &bytes[i * width]); };
  if (count < fewest_sorted || !(at(0) < at(count - 1))) return false;
  for (size_t i = 1; i < count; ++i)
    if (!(at(i - 1) <= at(i))) return false;
  return true;
}

/// One factor for all buffers, so that data of one unit stay comparable. Halves have little range.
double scale_of(const DataVariation &variation, Number number) {
  const auto pick = static_cast<int>(random_word(variation.seed, variation.kind) % 7);
  const bool narrow = number == Number::half;
  if (variation.kind == DataVariation::larger) return std::ldexp(1, narrow ? 4 : 8 + pick);
  if (variation.kind == DataVariation::smaller) return std::ldexp(1, narrow ? -6 : -12 - pick);
  return 1;
}

double last_place_of(Number number) {
  if (width_of(number) == 2) return number == Number::half ? 0x1p-10 : 0x1p-7;
  return width_of(number) == 4 ? 0x1p-23 : 0x1p-52;
}

} // namespace

void DataVariation::apply(std::span<char> bytes, const std::string &hash) const {
  const Number number = uploads.at(hash);
  const size_t width = width_of(number);
  const uint64_t own_seed = random_word(seed + kind, by_value ? 0 : llvm::xxh3_64bits(hash));
  const bool sorted = !by_value && is_ascending(bytes, number);
  const double middle =
      sorted && kind == signs ? load_float(number, &bytes[bytes.size() / width / 2 * width]) : 0;
  const double scale = scale_of(*this, number);
  for (size_t at = 0; at + width <= bytes.size(); at += width) {
    const double value = load_float(number, &bytes[at]);
    if (!is_float_at(number, &bytes[at]) || (value == 0 && !sorted) ||
        !(std::abs(value) < largest_datum))
      continue;
    uint64_t key = at;
    if (by_value) std::memcpy(&key, &value, sizeof key);
    const uint64_t own = random_word(own_seed, key);
    // Each value shrinks by less than a sixteenth, and so stays in the range that is expected.
    double varied = (value - middle) * scale *
                    (kind == none ? 1 : 1 - (fraction_of(sorted ? own_seed : own) / 16));
    if (kind == signs && !sorted && (own & 1) != 0) varied = -varied;
    if (nudged) varied *= 1 + (last_place_of(number) * ((own & 2) != 0 ? 2 : -2));
    store_float(number, &bytes[at], varied);
  }
}

} // namespace spillway
