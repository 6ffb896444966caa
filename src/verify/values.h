// Compares two results of one size, value by value.
#pragma once

#include "verify/compare.h"

namespace spillway {

/// `count` is 0 if all are allowed, and `error` is the largest of all. `key` names them.
Difference compare_values(const ResultKey &key, Number number, std::string_view original,
                          std::string_view other, const Allowance &allowance,
                          double least_typical = 0);
/// The root mean square of the floats, without marks and outliers.
double typical_size(Number number, std::string_view bytes);
/// Text is compared by its numbers, which may also be off by one in their last digit, unless that
/// is a large part of them.
Difference compare_files(const ResultKey &key, std::string_view original, std::string_view other,
                         const Allowance &allowance);

struct TextNumber {
  double value = 0;
  double last_digit = 0; ///< its unit; 0 for a whole number
  std::string_view text;
};

/// A text with `#` in place of each number.
std::string without_numbers(std::string_view text, std::vector<TextNumber> &numbers);

} // namespace spillway
