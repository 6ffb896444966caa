// Places as line tables and reports have them. An edit needs bytes, and takes a `Span`.
#pragma once

#include <string>

namespace spillway {

/// A macro's body stands where the macro is used.
struct Location {
  std::string file;
  int line = 0;
  int column = 0; ///< 0 where it is not known

  auto operator<=>(const Location &) const = default;
};

struct Extent {
  Location begin;
  Location end;

  bool holds_line(int line) const { return begin.line <= line && line <= end.line; }
  bool holds(const Location &at) const {
    const std::pair place(at.line, at.column);
    return holds_line(at.line) && at.file == begin.file &&
           (at.column == 0 || (std::pair(begin.line, begin.column) <= place &&
                               place <= std::pair(end.line, end.column)));
  }
};

} // namespace spillway
