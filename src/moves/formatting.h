// Lays new code out as the file has its own.
#pragma once

#include "source/model.h"

namespace spillway {

constexpr size_t longest_line = 100;

struct Formatting {
  /// After the kernel.
  Formatting(const FileTexts &texts, const SourceKernel &kernel);

  /// A function's body, from after its head to its closing brace. Each statement is a line.
  std::string braced(const Strings &statements) const;

  /// The same with its head, on one line if that has room.
  std::string function(const std::string &head, const Strings &statements) const;

  /// A statement of the body under an `if`, an `else` or a `for`, on one line if that has room.
  std::string controlled(const std::string &head, const std::string &statement) const;

  std::string outer; ///< the blanks before the kernel
  std::string body;  ///< those before its statements
  std::string step;  ///< one level of them
  bool brace_has_own_line = false;
};

/// `opening`, the items between commas and `closing`, for a line that starts with `indent`.
std::string listed(const std::string &indent, const std::string &opening, const Strings &items,
                   const std::string &closing);

/// Joins with `&&`, breaking lines so that they stay short. Further lines start with `indent`.
std::string conjunction(const Strings &tests, const std::string &indent);

/// As `//` lines that stay short, the first of which follows `indent`.
std::string as_comment(const std::string &text, const std::string &indent);

/// "a, b and c"
std::string in_words(const Strings &items);

} // namespace spillway
