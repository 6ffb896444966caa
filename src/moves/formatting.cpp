#include "moves/formatting.h"

#include <llvm/ADT/StringExtras.h>

#include <span>

namespace spillway {
namespace {

/// As many on each line as fit. The first starts at `column`, and `closing` characters follow the
/// last.
std::string filled(const Strings &items, const std::string &separator, size_t column,
                   const std::string &indent, size_t closing) {
  std::string text;
  for (const std::string &item : items) {
    if (&item != items.data()) {
      const size_t after = &item == &items.back() ? closing : separator.size();
      const bool breaks = column + separator.size() + 1 + item.size() + after > longest_line;
      text += separator;
      text += breaks ? "\n" + indent : " ";
      column = breaks ? indent.size() : column + separator.size() + 1;
    }
    text += item;
    column += item.size();
  }
  return text;
}

} // namespace

Formatting::Formatting(const FileTexts &texts, const SourceKernel &kernel) {
  const std::string &text = texts.at(kernel.body.file);
  outer = indent_at(text, kernel.declarations.empty() ? kernel.body.begin
                                                      : kernel.declarations.front().head.begin);
  step = "  ";
  brace_has_own_line =
      line_start(text, kernel.body.begin) + indent_at(text, kernel.body.begin).size() ==
      kernel.body.begin;
  const std::string inside = text_with_edits(texts, kernel.body);
  for (const std::vector<std::string_view> lines = lines_of(inside);
       const std::string_view line : std::span(lines).subspan(1))
    if (const std::string_view indent = indent_at(line, 0);
        !trim(line).empty() && !trim(line).starts_with('#') && indent.size() > outer.size() &&
        indent.starts_with(outer)) {
      step = indent.substr(outer.size());
      break;
    }
  body = outer + step;
}

std::string Formatting::braced(const Strings &statements) const {
  return (brace_has_own_line ? "\n" + outer : " ") + "{\n" + body + join(statements, "\n" + body) +
         "\n" + outer + "}";
}

std::string Formatting::function(const std::string &head, const Strings &statements) const {
  const std::string line = head + " { " + statements.front() + " }";
  return statements.size() == 1 && !brace_has_own_line &&
                 outer.size() + line.size() <= longest_line && line.find('\n') == line.npos
             ? line
             : head + braced(statements);
}

std::string Formatting::controlled(const std::string &head, const std::string &statement) const {
  const std::string line = head + " " + statement;
  return body.size() + line.size() <= longest_line && line.find('\n') == line.npos
             ? line
             : head + "\n" + body + step + statement;
}

std::string listed(const std::string &indent, const std::string &opening, const Strings &items,
                   const std::string &closing) {
  constexpr size_t furthest_alignment = 50;
  constexpr size_t end_of_a_head = std::string_view(") {").size();
  const size_t last_break = opening.rfind('\n');
  const size_t column =
      last_break == opening.npos ? indent.size() + opening.size() : opening.size() - last_break - 1;
  const size_t depth = column <= furthest_alignment ? column - indent.size() : 4;
  return opening +
         filled(items, ",", column, indent + std::string(depth, ' '),
                std::max(closing.size(), end_of_a_head)) +
         closing;
}

std::string conjunction(const Strings &tests, const std::string &indent) {
  return filled(tests, " &&", indent.size(), indent, 1);
}

std::string as_comment(const std::string &text, const std::string &indent) {
  Strings words{"//"};
  for (const llvm::StringRef word : llvm::split(text, ' ')) words.push_back(word.str());
  return filled(words, "", indent.size(), indent + "// ", 0);
}

std::string in_words(const Strings &items) {
  if (items.size() < 2) return join(items, "");
  return join({items.begin(), items.end() - 1}, ", ") + " and " + items.back();
}

} // namespace spillway
