#pragma once

#include <compare>

namespace spillway {

/// As line tables have it: a macro's body stands where the macro is used.
struct Position {
  int line = 0;
  int column = 0;

  auto operator<=>(const Position &) const = default;
};

struct Extent {
  Position begin;
  Position end;

  /// A column of 0 stands for the whole line.
  bool holds(Position at) const {
    return at.column == 0 ? begin.line <= at.line && at.line <= end.line : begin <= at && at <= end;
  }
};

} // namespace spillway
