#include "moves/kernel/body_editor.h"

#include "moves/kernel/rewrite.h"
#include "source/other_builds.h"

namespace spillway {

Span BodyEditor::span_of(const clang::Stmt &node) const {
  return written_out(ast_.statement(node));
}

Span BodyEditor::with_remark(Span span) const {
  if (text_.compare(text_.find_first_not_of(" \t", span.end), 2, "//") == 0)
    span.end = text_.find_first_of("\r\n", span.end);
  return span;
}

// A pragma is often not indented like the loop below it.
std::string BodyEditor::indent_of(const Span &statement) const {
  if (is_freed(statement)) return freed_.at(statement.begin);
  const size_t model =
      text_[statement.begin] == '#' ? text_.find('\n', statement.begin) + 1 : statement.begin;
  const size_t start = line_start(text_, statement.begin);
  const std::string_view before =
      trim(std::string_view(text_).substr(start, statement.begin - start));
  const bool is_sibling = before.ends_with(';') && before.find('{') == before.npos;
  return std::string(indent_at(text_, model)) + (before.empty() || is_sibling ? "" : format_.step);
}

std::string BodyEditor::with_comments_of(const Span &old, const std::string &text,
                                         const std::string &indent) const {
  std::string comments;
  size_t gap = old.begin;
  const auto keep_up_to = [&](size_t end) {
    const std::string between = replaced(text_.substr(gap, end - gap), "\r", "");
    const std::string_view comment = trim(between);
    if (comment.starts_with('/') && replaced(text, "\r", "").find(comment) == text.npos)
      comments += fmt::format("{}\n{}", comment, indent);
  };
  for (const Token &token : ast_.other_builds().file(old.file).code_in(old.begin, old.end)) {
    keep_up_to(token.offset);
    gap = token.offset + token.text.size();
  }
  keep_up_to(old.end);
  return comments + text;
}

void BodyEditor::insert(size_t offset, std::string text) {
  edits.push_back({at(offset), std::move(text)});
}

void BodyEditor::start_line(size_t offset, const std::string &indent) {
  if (line_start(text_, offset) + indent_at(text_, offset).size() == offset) return;
  const size_t gap = text_.find_last_not_of(" \t", offset - 1) + 1;
  edits.push_back({{body_.file, gap, offset, body_.line}, "\n" + indent});
}

void BodyEditor::break_before(const Span &statement) {
  if (!is_freed(statement)) start_line(statement.begin, indent_of(statement));
}

void BodyEditor::break_before_end(const Span &block) {
  start_line(block.end - 1,
             is_freed(block) ? indent_of(block) : std::string(indent_at(text_, block.begin)));
}

/// Indents the later lines of `span` by one level, with the edits from `first` on.
void BodyEditor::deepen(const Span &span, size_t first) {
  const Edits inner(edits.begin() + static_cast<ptrdiff_t>(first), edits.end());
  for (Edit &edit : std::span(edits).subspan(first))
    edit.text = replaced(edit.text, "\n", "\n" + format_.step);
  for (size_t line = span.begin; (line = text_.find('\n', line) + 1) > 0 && line < span.end;)
    if (!contains(std::string_view("#\r\n"), text_[line]) &&
        std::ranges::none_of(inner, [&](const Edit &edit) {
          return edit.span.begin < line && line <= edit.span.end;
        }))
      edits.insert(edits.begin() + static_cast<ptrdiff_t>(first), {at(line), format_.step});
}

void BodyEditor::enclose(const Span &span, const std::string &opening, const std::string &closing,
                         llvm::function_ref<void()> rewrite) {
  const std::string indent = indent_of(span);
  if (text_[span.begin] == '#' && indent_at(text_, span.begin).empty())
    insert(span.begin, indent + opening + "\n");
  else
    insert(span.begin, opening + "\n" + indent + format_.step);
  const size_t first = edits.size();
  rewrite();
  deepen(span, first);
  if (!closing.empty()) insert(span.end, "\n" + indent + closing);
}

void BodyEditor::free_from_branch(const Span &statement, size_t head_end,
                                  const std::string &indent) {
  const Span gap{body_.file, head_end, statement.begin, statement.line};
  if (!trim(ast_.text(gap)).empty() || text_[statement.begin] == '#') return;
  edits.push_back({gap, "\n" + indent});
  freed_[statement.begin] = indent;
}

} // namespace spillway
