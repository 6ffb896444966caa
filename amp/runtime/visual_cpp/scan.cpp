// The scanf_s family, which takes a buffer's size after each `%s`, `%c` and `%[`.
#include "spillway/visual_cpp/crt.h"

#include <array>
#include <cstdarg>
#include <cstdio>
#include <string>
#include <tuple>

// NOLINTBEGIN(modernize-avoid-variadic-functions)
namespace spillway_implied {
namespace {

/// The same request for `scanf`: each size has become a width.
struct Request {
  Request(const char *original, va_list values) : format(original) {
    size_t count = 0;
    for (size_t at = 0; (at = format.find('%', at)) != format.npos;) {
      const size_t kind = format.find_first_not_of("*0123456789hlLjzt", ++at);
      if (kind == format.npos) break;
      const char letter = format[kind];
      size_t end =
          letter == '[' ? format.find(']', kind + (format[kind + 1] == '^' ? 3 : 2)) : kind;
      if (end == format.npos) break;
      if (letter != '%' && format[at] != '*') {
        if (count == targets.size()) format.resize(at - 1);
        if (count == targets.size()) break;
        targets[count++] = va_arg(values, void *);
        if (letter == 's' || letter == '[' || letter == 'c') {
          const unsigned size = va_arg(values, unsigned);
          if (letter != 'c') end += limit_width(at, size > 1 ? size - 1 : 1);
        }
      }
      at = end + 1;
    }
  }

  /// Returns by how much the format has grown.
  size_t limit_width(size_t at, unsigned long most) {
    const size_t digits = format.find_first_not_of("0123456789", at) - at;
    if (digits > 0 && std::strtoul(&format[at], nullptr, 10) <= most) return 0;
    const std::string width = std::to_string(most);
    format.replace(at, digits, width);
    return width.size() - digits;
  }

  template <class Source> int run(int (*scan)(Source, const char *, ...), Source source) const {
    return std::apply([&](auto... all) { return scan(source, format.c_str(), all...); }, targets);
  }

  std::string format;
  std::array<void *, 32> targets{};
};

} // namespace

int scanf_s(const char *format, ...) {
  va_list values;
  va_start(values, format);
  const Request request(format, values);
  va_end(values);
  return request.run(std::fscanf, stdin);
}

int fscanf_s(FILE *file, const char *format, ...) {
  va_list values;
  va_start(values, format);
  const Request request(format, values);
  va_end(values);
  return request.run(std::fscanf, file);
}

int sscanf_s(const char *text, const char *format, ...) {
  va_list values;
  va_start(values, format);
  const Request request(format, values);
  va_end(values);
  return request.run(std::sscanf, text);
}

} // namespace spillway_implied
// NOLINTEND(modernize-avoid-variadic-functions)
