// Texts and numbers. Where Visual C++ would end the program, these return its error.
#include "spillway/visual_cpp/crt.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <cwchar>
#include <string_view>

// NOLINTBEGIN(bugprone-reserved-identifier)
namespace spillway_implied {
namespace {

/// Visual C++'s STRUNCATE.
constexpr errno_t truncated = 80;

template <class Letter>
errno_t put(Letter *to, size_t size, size_t at, const Letter *from, size_t most) {
  if (to == nullptr || from == nullptr || at >= size) return EINVAL;
  size_t length = 0;
  while (length < most && from[length] != 0) ++length;
  const bool fits = length < size - at;
  if (!fits && most != _TRUNCATE) {
    to[0] = 0;
    return ERANGE;
  }
  *std::copy_n(from, std::min(length, size - at - 1), to + at) = 0;
  return fits ? 0 : truncated;
}

constexpr size_t whole = _TRUNCATE - 1;

} // namespace

errno_t strncpy_s(char *to, size_t size, const char *from, size_t most) {
  return put(to, size, 0, from, most);
}
errno_t strcpy_s(char *to, size_t size, const char *from) { return put(to, size, 0, from, whole); }
errno_t strcat_s(char *to, size_t size, const char *from) {
  return put(to, size, strnlen(to, size), from, whole);
}
errno_t wcsncpy_s(wchar_t *to, size_t size, const wchar_t *from, size_t most) {
  return put(to, size, 0, from, most);
}
errno_t wcscpy_s(wchar_t *to, size_t size, const wchar_t *from) {
  return put(to, size, 0, from, whole);
}
errno_t wcscat_s(wchar_t *to, size_t size, const wchar_t *from) {
  return put(to, size, wcsnlen(to, size), from, whole);
}

errno_t memmove_s(void *to, size_t size, const void *from, size_t bytes) {
  if (bytes > size) return ERANGE;
  std::memmove(to, from, bytes);
  return 0;
}

long _wtol(const wchar_t *text) { return std::wcstol(text, nullptr, 10); }
int _wtoi(const wchar_t *text) { return static_cast<int>(_wtol(text)); }
double _wtof(const wchar_t *text) { return std::wcstod(text, nullptr); }

/// Only base 10 has a sign.
errno_t _itoa_s(int number, char *to, size_t size, int base) {
  if (base < 2 || base > 36) return EINVAL;
  char digits[34] = {};
  std::to_chars(digits, std::end(digits), base == 10 ? long{number} : static_cast<unsigned>(number),
                base);
  return strcpy_s(to, size, digits);
}
char *_itoa(int number, char *to, int base) {
  _itoa_s(number, to, whole, base);
  return to;
}

} // namespace spillway_implied
// NOLINTEND(bugprone-reserved-identifier)
