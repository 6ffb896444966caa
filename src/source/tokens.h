// What can be told from a file's tokens alone: no preprocessing, so inactive code counts too.
#pragma once

#include "source/model.h"

namespace spillway {

struct Token {
  std::string_view text;
  size_t offset = 0;
  bool in_directive = false;
  bool starts_line = false;
};

/// Comments are skipped. The tokens refer to `text`.
std::vector<Token> tokenize(const std::string &text);

/// The index of the `)` that closes the `(` at `open`, or the size if there is none.
size_t closing_parenthesis(const std::vector<Token> &tokens, size_t open);

/// `if` for the `#` of `#if`; empty for a token that starts no directive.
std::string_view directive_at(const std::vector<Token> &tokens, size_t index);

/// The text that one branch of an `#if` holds.
struct Branch {
  size_t begin = 0;
  size_t end = 0;

  bool holds(size_t offset) const { return begin <= offset && offset < end; }
};

/// An include guard is none.
std::vector<Branch> branches_of(const std::string &text);

/// It is a decimal number, which no build changes.
bool is_literal(std::string_view text);

bool mentions(const std::string &text, std::string_view identifier);

/// `wanted`, or that with a number if one of the files already uses the name.
std::string unused_name(const FileTexts &texts, const std::string &wanted);

/// The `#pragma unroll` on the line before a loop, blank and comment lines aside.
std::optional<Span> unroll_pragma_before(const Span &keyword, std::string_view text);

/// `word` where it is written within `head`, with its arguments if it has any.
std::optional<Span> find_word(const std::string &text, const Span &head, std::string_view word);

/// The arguments in a text such as `f(a, (b, c))`.
Strings arguments_of(const std::string &call);

/// The bound that is written out within `head`, a span of `text`.
std::optional<OwnBound> find_own_bound(const std::string &text, const Span &head);

/// Stands in for a kernel that Clang could not parse: it has only its `name` and its `bound`, and
/// those only if one of `texts` defines exactly one kernel so called.
SourceKernel find_unparsed_kernel(const FileTexts &texts, const std::string &symbol,
                                  const std::string &parse_error);

} // namespace spillway
