#include "source/directives.h"

namespace spillway {
namespace {

size_t end_of_line(std::string_view text, size_t at) {
  const size_t end = std::min(text.find('\n', at), text.size());
  return end < text.size() && trim(text.substr(at, end - at)).ends_with('\\')
             ? end_of_line(text, end + 1)
             : end;
}

} // namespace

DirectedText::DirectedText(const std::string &text) {
  for (Token token : tokenize(text)) {
    // The lexer counts a line's continuation to the token that it touches.
    while (token.text.starts_with('\\') && token.text.find('\n') != std::string_view::npos)
      token.text.remove_prefix(token.text.find('\n') + 1);
    if (token.in_directive && !token.starts_line &&
        !directives.empty()) // it may follow a comment of several lines
      directives.back().end = std::max(directives.back().end, end_of_line(text, token.offset));
    if (directives.empty() || token.offset >= directives.back().end) {
      token.text == "#" ? directives.push_back({token.offset, end_of_line(text, token.offset)})
                        : code.push_back(token);
    } else if (Directive &open = directives.back(); open.name.empty()) {
      open.name = token.text;
    } else {
      open.words.push_back(token);
    }
  }
  find_branches(text.size());
}

bool DirectedText::has_include_guard() const {
  if (directives.size() < 3 || (directives.size() == 3 && code.empty())) return false;
  const Directive &test = directives[0];
  const Directive &mark = directives[1];
  if (!test.opens() || mark.name != "define" || mark.words.empty() ||
      std::ranges::count(test.words, mark.words[0].text, &Token::text) == 0 ||
      code_in(test.begin, directives.back().begin).size() != code.size())
    return false;
  int depth = 0;
  for (const Directive &directive : directives) {
    depth += directive.opens() ? 1 : directive.name == "endif" ? -1 : 0;
    if (depth == 0) return &directive == &directives.back();
    if (depth == 1 && directive.name.starts_with("el")) break;
  }
  return false;
}

void DirectedText::find_branches(size_t size) {
  int current = -1;
  for (int i = has_include_guard() ? 1 : 0; i < std::ssize(directives); ++i) {
    Directive &directive = directives[i];
    int opening = directive.opens() ? i : -1;
    if (!directive.opens() && directive.is_conditional() && current >= 0) {
      branches[current].end = directive.begin;
      if (directive.name != "endif") opening = branches[current].opening;
      current = branches[current].parent;
    }
    if (opening >= 0) {
      branches.push_back({directive.end, size, current, opening});
      current = static_cast<int>(branches.size()) - 1;
    }
    directive.branch = current;
  }
}

int DirectedText::branch_at(size_t offset) const {
  const std::span<const Directive> before = directives_in(0, offset);
  return before.empty() ? -1 : before.back().branch;
}

std::span<const Token> DirectedText::code_in(size_t begin, size_t end) const {
  return {std::ranges::lower_bound(code, begin, {}, &Token::offset),
          std::ranges::lower_bound(code, std::max(begin, end), {}, &Token::offset)};
}

std::span<const Directive> DirectedText::directives_in(size_t begin, size_t end) const {
  return {std::ranges::lower_bound(directives, begin, {}, &Directive::begin),
          std::ranges::lower_bound(directives, std::max(begin, end), {}, &Directive::begin)};
}

} // namespace spillway
