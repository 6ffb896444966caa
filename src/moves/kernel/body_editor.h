// Edits the statements of a function's body where they stand, and keeps their layout.
#pragma once

#include "moves/formatting.h"
#include "source/ast.h"

namespace spillway {

class BodyEditor {
public:
  BodyEditor(const Ast &ast, const Formatting &format, const Span &body)
      : ast_(ast), format_(format), body_(body), text_(ast.texts.at(body.file)) {}

  Edits edits;

protected:
  /// Throws Refusal if a macro makes a part of it.
  Span span_of(const clang::Stmt &node) const;
  /// `span` with the `//` comment that ends its last line, if there is one.
  Span with_remark(Span span) const;
  /// The blanks that the statement has, or would have on a line of its own.
  std::string indent_of(const Span &statement) const;
  /// `text`, below those comments of `old` that it lacks. Its line starts with `indent`.
  std::string with_comments_of(const Span &old, const std::string &text,
                               const std::string &indent) const;

  void insert(size_t offset, std::string text);
  /// Gives a statement a line of its own.
  void break_before(const Span &statement);
  /// The same for the closing brace of a block.
  void break_before_end(const Span &block);
  /// Puts `span` between two lines, one level deeper. `rewrite` makes the edits within it.
  void enclose(const Span &span, const std::string &opening, const std::string &closing,
               llvm::function_ref<void()> rewrite);
  /// Moves a statement out from under its `if`, whose head ends at `head_end` and has been
  /// replaced, to a line that starts with `indent`.
  void free_from_branch(const Span &statement, size_t head_end, const std::string &indent);
  bool is_freed(const Span &statement) const { return freed_.contains(statement.begin); }

  const Ast &ast_;
  const Formatting &format_;
  Span body_;
  const std::string &text_;

private:
  Span at(size_t offset) const { return {body_.file, offset, offset, body_.line}; }
  void start_line(size_t offset, const std::string &indent);
  void deepen(const Span &span, size_t first);

  std::map<size_t, std::string> freed_; ///< by their start, with the indentation that they now have
};

} // namespace spillway
