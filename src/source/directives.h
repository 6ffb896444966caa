// The preprocessor's directives in a file, those of the branches that a build skips too.
#pragma once

#include "source/tokens.h"

#include <span>

namespace spillway {

struct Directive {
  size_t begin = 0;
  size_t end = 0;
  std::string_view name;    ///< `if`, `define`
  std::vector<Token> words; ///< after the name
  int branch = -1;          ///< that the text after it lies in

  bool opens() const { return name.starts_with("if"); }
  bool is_conditional() const { return opens() || name.starts_with("el") || name == "endif"; }
};

/// From an `#if`, `#elif` or `#else` to the next of its group. An include guard makes none.
struct Conditional {
  size_t begin = 0;
  size_t end = 0;
  int parent = -1;
  int opening = 0; ///< the directive that starts its group
};

/// It refers to the text that it was made from.
class DirectedText {
public:
  explicit DirectedText(const std::string &text);

  /// The innermost; -1 for text that every build compiles.
  int branch_at(size_t offset) const;
  std::span<const Token> code_in(size_t begin, size_t end) const;
  std::span<const Directive> directives_in(size_t begin, size_t end) const;
  bool has_include_guard() const;

  std::vector<Token> code; ///< all that is no directive
  std::vector<Directive> directives;
  std::vector<Conditional> branches;

private:
  void find_branches(size_t size);
};

} // namespace spillway
