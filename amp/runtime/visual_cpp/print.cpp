// The printf family. Wide text goes out as UTF-8 through the narrow stream: see console.cpp.
#include "amp/runtime/visual_cpp/utf8.h"
#include "spillway/visual_cpp/crt.h"

#include <algorithm>
#include <clocale>
#include <cstdarg>
#include <cstdio>
#include <cwchar>

// NOLINTBEGIN(bugprone-reserved-identifier,modernize-avoid-variadic-functions)
#define RETURN_WITH_VALUES(last, call)                                                             \
  va_list values;                                                                                  \
  va_start(values, last);                                                                          \
  const int result = call;                                                                         \
  va_end(values);                                                                                  \
  return result

namespace spillway_implied {
namespace {

/// Gives each `%s` the size of its argument, and makes each `%c` wide.
std::wstring for_glibc(std::wstring format, unsigned long narrow) {
  for (size_t at = 0; (at = format.find('%', at)) != format.npos; ++at) {
    const size_t size = format.find_first_not_of(L"-+ #0123456789.*", at + 1);
    const size_t kind = format.find_first_not_of(L"hlLwjzt", size);
    if (kind == format.npos) break;
    narrow >>= std::count(&format[at], &format[size], '*');
    const wchar_t letter = format[kind];
    at = kind;
    if (letter == 's' || letter == 'S' || letter == 'c') {
      const std::wstring wanted = letter == 'c' ? L"lc" : ((narrow & 1) != 0 ? L"s" : L"ls");
      format.replace(size, kind + 1 - size, wanted);
      at = size + wanted.size() - 1;
    }
    if (letter != '%') narrow >>= 1;
  }
  return format;
}

/// Returns the length, or a negative number.
int format_wide(std::wstring &text, const wchar_t *format, va_list values) {
  // Narrow arguments are UTF-8, which the "C" locale cannot widen.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  wchar_t *letters = nullptr;
  size_t length = 0;
  const locale_t before = uselocale(utf8);
  FILE *stream = open_wmemstream(&letters, &length);
  const int result = stream != nullptr ? std::vfwprintf(stream, format, values) : -1;
  if (stream != nullptr) std::fclose(stream);
  uselocale(before);
  text.assign(letters, length);
  std::free(letters);
  return result;
}

int print_wide(FILE *file, const wchar_t *format, va_list values) {
  std::wstring text;
  const int length = format_wide(text, format, values);
  return std::fputs(spillway::amp::as_utf8(text).c_str(), file) < 0 ? -1 : length;
}

int print_wide(wchar_t *to, size_t size, const wchar_t *format, va_list values) {
  std::wstring text;
  const int length = format_wide(text, format, values);
  return wcscpy_s(to, size, text.c_str()) == 0 ? length : -1;
}

int print_truncated(char *to, size_t size, const char *format, va_list values) {
  const int length = std::vsnprintf(to, size, format, values);
  return static_cast<size_t>(length) < size ? length : -1;
}

} // namespace

int printf_s(const char *format, ...) { RETURN_WITH_VALUES(format, std::vprintf(format, values)); }
int fprintf_s(FILE *file, const char *format, ...) {
  RETURN_WITH_VALUES(format, std::vfprintf(file, format, values));
}
int vsprintf_s(char *to, size_t size, const char *format, va_list values) {
  const int length = print_truncated(to, size, format, values);
  if (length < 0 && size > 0) to[0] = 0;
  return length;
}
int sprintf_s(char *to, size_t size, const char *format, ...) {
  RETURN_WITH_VALUES(format, vsprintf_s(to, size, format, values));
}
int _snprintf(char *to, size_t size, const char *format, ...) {
  RETURN_WITH_VALUES(format, print_truncated(to, size, format, values));
}
int _snprintf_s(char *to, size_t size, size_t most, const char *format, ...) {
  RETURN_WITH_VALUES(format, print_truncated(to, most < size ? most + 1 : size, format, values));
}

FILE *spillway_stdout() { return stdout; }
int spillway_print(FILE *file, unsigned long narrow, const wchar_t *format, ...) {
  RETURN_WITH_VALUES(format, print_wide(file, for_glibc(format, narrow).c_str(), values));
}
int spillway_print(wchar_t *to, size_t size, unsigned long narrow, const wchar_t *format, ...) {
  RETURN_WITH_VALUES(format, print_wide(to, size, for_glibc(format, narrow).c_str(), values));
}

/// The prelude sends `wprintf` here.
extern "C" int spillway_amp_wprintf(const wchar_t *format, ...) {
  RETURN_WITH_VALUES(format, print_wide(stdout, format, values));
}

} // namespace spillway_implied
// NOLINTEND(bugprone-reserved-identifier,modernize-avoid-variadic-functions)
