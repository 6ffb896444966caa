// Where the text of a call stands. A macro may repeat it, as an argument or as its own body, but it
// is written once, and so is edited once.
#pragma once

#include "source/ast.h"

namespace spillway {

class WrittenCall {
public:
  /// Throws Refusal unless the first token, the last and `inner` are written in one run of text.
  WrittenCall(const Ast &ast, clang::SourceRange range,
              std::initializer_list<clang::SourceLocation> inner);

  /// A token that is written within the call itself.
  std::optional<Span> token(clang::SourceLocation location) const;
  /// The text that gives a part of the call, with any macro that the part begins or ends in.
  std::optional<Span> part(clang::SourceRange range) const;
  /// The span of `marks`, if they are the next tokens from `offset` on.
  std::optional<Span> marks_at(size_t offset, std::string_view marks) const;
  /// Only these tokens stand between the two offsets.
  bool has_only(size_t begin, size_t end, std::string_view marks) const;
  /// The one that is written after it, in the same argument or body.
  std::optional<Span> semicolon() const;

  Span whole;
  LaunchSite::Setting setting = LaunchSite::in_code;

private:
  std::optional<Span> edge(clang::SourceLocation location, bool is_end) const;

  const Ast &ast_;
  clang::SourceLocation last_;
};

/// The token that a location was made from, wherever in the user's files that is.
std::optional<Span> written_token(const Ast &ast, clang::SourceLocation location);

} // namespace spillway
