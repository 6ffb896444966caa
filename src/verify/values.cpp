#include "verify/values.h"

#include <llvm/ADT/StringExtras.h>

#include <charconv>
#include <cmath>

namespace spillway {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A few huge values, such as marks for "not reached", must not excuse an error in all the others.
double typical_of(size_t count, const std::function<double(size_t)> &value_at) {
  constexpr size_t most_samples = 1 << 16;
  constexpr double largest_datum = 1e30;
  constexpr double widest_range = 1e6;
  std::vector<double> sizes;
  size_t zeros = 0;
  for (size_t i = 0; i < count; i += (count / most_samples) | 1)
    if (const double size = std::abs(value_at(i)); size == 0)
      ++zeros;
    else if (size < largest_datum)
      sizes.push_back(size);
  if (sizes.empty()) return 0;
  std::ranges::nth_element(sizes, sizes.begin() + ((sizes.size() - 1) / 2));
  const double limit = widest_range * sizes[(sizes.size() - 1) / 2];
  std::erase_if(sizes, [&](double size) { return size > limit; });
  long double squares = 0;
  for (const long double size : sizes) squares += size * size;
  return static_cast<double>(std::sqrt(squares / (sizes.size() + zeros)));
}

/// Of two values whose bits differ. Zeros of two signs are as near as two floats can be.
double error_between(double original, double other, double typical, bool finite_only) {
  if (!std::isfinite(original))
    return finite_only || (std::isnan(original) && std::isnan(other)) ? 0 : infinity;
  if (!std::isfinite(other)) return infinity;
  if (original == other) return std::numeric_limits<double>::min();
  return std::abs(other - original) / std::max(std::abs(original), typical);
}

uint64_t sum_in_any_order(std::string_view bytes, size_t width) {
  uint64_t sum = 0;
  for (size_t at = 0; at < bytes.size(); at += width)
    sum += std::hash<std::string_view>()(bytes.substr(at, width));
  return sum;
}

bool is_text(std::string_view bytes) {
  return std::ranges::none_of(bytes.substr(0, 4096), [](unsigned char letter) {
    return letter < ' ' && !llvm::isSpace(static_cast<char>(letter));
  });
}

Difference compare_lines(const ResultKey &key, std::string_view original, std::string_view other,
                         const Allowance &allowance) {
  std::vector<TextNumber> all;
  without_numbers(original, all);
  const double typical =
      typical_of(all.size(), [&](size_t i) { return all[i].last_digit > 0 ? all[i].value : NAN; });
  std::map<double, size_t> digit_counts;
  for (const TextNumber &number : all) ++digit_counts[number.last_digit];
  const std::vector<std::string_view> lines = lines_of(original);
  const std::vector<std::string_view> other_lines = lines_of(other);
  Difference found{
      .key = key, .is_line = true, .total = std::max(lines.size(), other_lines.size())};
  for (size_t i = 0; i < found.total; ++i) {
    const std::string_view a = i < lines.size() ? lines[i] : "the end of the file";
    const std::string_view b = i < other_lines.size() ? other_lines[i] : "the end of the file";
    if (a == b) continue;
    std::vector<TextNumber> x;
    std::vector<TextNumber> y;
    const bool same_words = without_numbers(a, x) == without_numbers(b, y) && x.size() == y.size();
    double error = same_words ? std::numeric_limits<double>::min() : infinity;
    bool is_allowed = same_words && allowance.of(key) > 0;
    for (size_t j = 0; same_words && j < x.size(); ++j) {
      if (x[j].value == y[j].value) continue;
      const double digit = std::max(x[j].last_digit, y[j].last_digit);
      const double own =
          digit == 0 ? infinity : error_between(x[j].value, y[j].value, typical, false);
      // `%g` drops zeros, so a short number may be far more exact than it looks.
      const bool shows_precision = std::abs(x[j].value) >= 100 * digit || digit_counts[digit] >= 10;
      is_allowed &= own <= allowance.of(key) ||
                    (shows_precision && std::abs(x[j].value - y[j].value) <= 1.01 * digit);
      error = std::max(error, own);
    }
    found.error = std::max(found.error, error);
    if (is_allowed || found.count++ > 0) continue;
    found.place = i + 1;
    found.original = a.substr(0, 200);
    found.patched = b.substr(0, 200);
  }
  return found;
}

} // namespace

double typical_size(Number number, std::string_view bytes) {
  const size_t width = width_of(number);
  return typical_of(bytes.size() / width, [&](size_t i) {
    return is_float_at(number, &bytes[i * width]) ? load_float(number, &bytes[i * width]) : NAN;
  });
}

Difference compare_values(const ResultKey &key, Number number, std::string_view original,
                          std::string_view other, const Allowance &allowance,
                          double least_typical) {
  const size_t width = width_of(number);
  const double allowed = allowance.of(key);
  const auto is_float = [&](std::string_view element) {
    return element.size() == width && is_float_at(number, &element.front());
  };
  const double typical = std::max(least_typical, typical_size(number, original));
  Difference found{.key = key, .total = (original.size() + width - 1) / width};
  for (size_t at = 0; at < original.size(); at += width) {
    const std::string_view a = original.substr(at, width);
    const std::string_view b = other.substr(at, width);
    if (a == b) continue;
    const double error = is_float(a) && is_float(b) ? error_between(load_float(number, &a.front()),
                                                                    load_float(number, &b.front()),
                                                                    typical, allowance.finite_only)
                                                    : infinity;
    found.error = std::max(found.error, error);
    if (error <= allowed || found.count++ > 0) continue;
    found.place = at / width;
    found.original = element_text(number, a);
    found.patched = element_text(number, b);
  }
  found.is_reordering =
      found.count > 0 && sum_in_any_order(original, width) == sum_in_any_order(other, width);
  return found;
}

Difference compare_files(const ResultKey &key, std::string_view original, std::string_view other,
                         const Allowance &allowance) {
  if (is_text(original)) {
    const Difference found = compare_lines(key, original, other, allowance);
    if (found.error > 0) return found; // else only line ends differ, and the bytes show where
  }
  if (original.size() == other.size())
    return compare_values(key, guess_number(original), original, other, allowance);
  return {.key = key,
          .place = std::min(original.size(), other.size()) / width_of(Number::unknown),
          .original = fmt::format("{} bytes in all", original.size()),
          .patched = fmt::format("{} bytes in all", other.size()),
          .count = 1,
          .total = 1,
          .error = infinity};
}

std::string without_numbers(std::string_view text, std::vector<TextNumber> &numbers) {
  std::string rest;
  for (size_t at = 0; at < text.size();) {
    const bool is_signed = text[at] == '-' && at + 1 < text.size();
    double value = 0;
    const auto [end, error] = llvm::isDigit(text[at + (is_signed ? 1 : 0)])
                                  ? std::from_chars(&text[at], text.data() + text.size(), value)
                                  : std::from_chars_result{nullptr, std::errc::invalid_argument};
    if (error != std::errc()) {
      if (text[at] != ' ' || !rest.ends_with(' ')) rest += text[at]; // columns shift with digits
      ++at;
      continue;
    }
    const std::string_view written(&text[at], end);
    const auto [digits, exponent] =
        llvm::StringRef(written).split(written.find('E') != text.npos ? 'E' : 'e');
    const size_t decimals = digits.split('.').second.size();
    const double power =
        std::strtod(exponent.str().c_str(), nullptr) - static_cast<double>(decimals);
    numbers.push_back(
        {value, decimals > 0 || !exponent.empty() ? std::pow(10.0, power) : 0, written});
    rest += '#';
    at += written.size();
  }
  return rest;
}

} // namespace spillway
