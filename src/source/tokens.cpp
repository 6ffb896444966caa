#include "source/tokens.h"

#include "machine/symbol.h"

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

/// The offset of the head of the kernel that is defined with its name at `name`.
std::optional<size_t> kernel_head_at(const std::vector<Token> &tokens, size_t name) {
  const size_t close = closing_parenthesis(tokens, name + 1);
  if (close + 1 >= tokens.size() || tokens[close + 1].text != "{") return std::nullopt;
  bool is_kernel = false;
  size_t first = name;
  for (; first > 0 && !contains(std::array{";", "{", "}"}, tokens[first - 1].text); --first)
    is_kernel |= contains(std::array{"__global__", "__kernel", "kernel"}, tokens[first - 1].text);
  return is_kernel ? std::optional(tokens[first].offset) : std::nullopt;
}

bool opens_include_guard(const std::vector<Token> &tokens, size_t hash) {
  size_t next = hash + 1;
  while (next < tokens.size() && !tokens[next].starts_line) ++next;
  if (next + 2 >= tokens.size() || directive_at(tokens, next) != "define") return false;
  const bool is_first = hash == 0 || (hash == 3 && tokens[2].text == "once");
  const size_t name = tokens[next - 1].text == ")" ? next - 2 : next - 1;
  return is_first && (tokens[hash + 1].text == "ifndef" || tokens[hash + 2].text == "!") &&
         tokens[name].text == tokens[next + 2].text;
}

} // namespace

size_t closing_parenthesis(const std::vector<Token> &tokens, size_t open) {
  if (open >= tokens.size() || tokens[open].text != "(") return tokens.size();
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    if (tokens[i].text == "(") ++depth;
    if (tokens[i].text == ")" && --depth == 0) return i;
  }
  return tokens.size();
}

std::string_view directive_at(const std::vector<Token> &tokens, size_t index) {
  return tokens[index].in_directive && tokens[index].starts_line && index + 1 < tokens.size() &&
                 !tokens[index + 1].starts_line
             ? tokens[index + 1].text
             : "";
}

std::vector<Branch> branches_of(const std::string &text) {
  const std::vector<Token> tokens = tokenize(text);
  std::vector<Branch> branches;
  std::vector<size_t> open;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view word = directive_at(tokens, i);
    if ((word.starts_with("el") || word == "endif") && !open.empty()) {
      const bool ends_file = word == "endif" && i + 2 == tokens.size();
      if (!ends_file || !opens_include_guard(tokens, open.back()))
        branches.push_back({tokens[open.back()].offset, tokens[i].offset});
      open.pop_back();
    }
    if (word.starts_with("if") || word.starts_with("el")) open.push_back(i);
  }
  return branches;
}

bool is_literal(std::string_view text) { return parse_integer(trim(text)).has_value(); }

std::vector<Token> tokenize(const std::string &text) {
  clang::LangOptions options;
  options.CPlusPlus = options.CPlusPlus11 = options.CPlusPlus14 = true;
  options.LineComment = options.RawStringLiterals = true;
  clang::Lexer lexer({}, options, text.data(), text.data(), text.data() + text.size());
  std::vector<Token> tokens;
  for (clang::Token token{}; lexer.LexFromRawLexer(token), token.isNot(clang::tok::eof);) {
    const size_t end = lexer.getBufferLocation() - text.data();
    size_t offset = end - token.getLength();
    if (text[offset] == '\\' && text.find('\n', offset) < end) // a line's continuation
      offset = text.find('\n', offset) + 1;
    const bool starts_line = token.isAtStartOfLine() || tokens.empty();
    tokens.push_back({std::string_view(text).substr(offset, end - offset), offset,
                      starts_line ? token.is(clang::tok::hash) : tokens.back().in_directive,
                      starts_line});
  }
  return tokens;
}

bool mentions(const std::string &text, std::string_view identifier) {
  if (text.find(identifier) == std::string::npos) return false;
  return std::ranges::any_of(tokenize(text), [&](const Token &t) { return t.text == identifier; });
}

std::string unused_name(const FileTexts &texts, const std::string &wanted) {
  for (int number = 1;; ++number) {
    std::string name =
        number == 1 ? wanted
                    : wanted + (llvm::isDigit(wanted.back()) ? "_" : "") + std::to_string(number);
    if (std::ranges::none_of(texts, [&](const auto &file) { return mentions(file.second, name); }))
      return name;
  }
}

std::optional<Span> unroll_pragma_before(const Span &keyword, std::string_view text) {
  size_t start = line_start(text, keyword.begin);
  if (!trim(text.substr(start, keyword.begin - start)).empty()) return std::nullopt;
  for (int line = keyword.line - 1; line > 0; --line) {
    const size_t end = start - 1;
    start = line_start(text, end);
    const std::string_view before = trim(text.substr(start, end - start));
    if (before.empty() || before.starts_with("//")) continue;
    if (match("^#[ \t]*pragma[ \t]+(no)?unroll([^\\]*)$", before).empty()) break;
    const std::string_view code =
        trim(before.substr(0, std::min(before.find("//"), before.find("/*"))));
    const size_t begin = code.data() - text.data();
    return Span{keyword.file, begin, begin + code.size(), line};
  }
  return std::nullopt;
}

std::optional<Span> find_word(const std::string &text, const Span &head, std::string_view word) {
  const std::string part = text.substr(head.begin, head.end - head.begin);
  const std::vector<Token> tokens = tokenize(part);
  const size_t at = std::ranges::find(tokens, word, &Token::text) - tokens.begin();
  if (at == tokens.size()) return std::nullopt;
  const Token &last = tokens[closing_parenthesis(tokens, at + 1) < tokens.size()
                                 ? closing_parenthesis(tokens, at + 1)
                                 : at];
  return Span{head.file, head.begin + tokens[at].offset,
              head.begin + last.offset + last.text.size(), head.line};
}

Strings arguments_of(const std::string &call) {
  const std::vector<Token> tokens = tokenize(call);
  const size_t close = closing_parenthesis(tokens, 1);
  Strings arguments;
  for (size_t start = 2, i = 2; i <= close && close < tokens.size(); ++i) {
    if (tokens[i].text == "(") {
      i = closing_parenthesis(tokens, i);
    } else if (i == close || tokens[i].text == ",") {
      const size_t end =
          i == start ? tokens[i].offset : tokens[i - 1].offset + tokens[i - 1].text.size();
      arguments.push_back(call.substr(tokens[start].offset, end - tokens[start].offset));
      start = i + 1;
    }
  }
  return arguments;
}

std::optional<OwnBound> find_own_bound(const std::string &text, const Span &head) {
  const std::string part = text.substr(head.begin, head.end - head.begin);
  for (const Token &token : tokenize(part)) {
    if (token.in_directive ||
        match("^(__launch_bounds__|__maxnreg__|SPILLWAY_SM[0-9]+_MAX_REGS)$", token.text).empty())
      continue;
    const Span span =
        find_word(text, {head.file, head.begin + token.offset, head.end, head.line}, token.text)
            .value();
    const Strings arguments = arguments_of(text.substr(span.begin, span.end - span.begin));
    if (!arguments.empty()) return OwnBound{span, std::string(token.text), arguments};
  }
  return std::nullopt;
}

SourceKernel find_unparsed_kernel(const FileTexts &texts, const std::string &symbol,
                                  const std::string &parse_error) {
  SourceKernel kernel{
      .symbol = symbol, .identifier = identifier_of(symbol), .parse_error = parse_error};
  int definitions = 0;
  for (const auto &[file, text] : texts) {
    const std::vector<Token> tokens = tokenize(text);
    for (size_t i = 0; i < tokens.size(); ++i) {
      const auto head =
          tokens[i].text == kernel.identifier ? kernel_head_at(tokens, i) : std::nullopt;
      if (!head) continue;
      ++definitions;
      const size_t at = tokens[i].offset;
      const int line = 1 + std::count(text.begin(), text.begin() + at, '\n');
      kernel.name = Span{file, at, at + kernel.identifier.size(), line};
      kernel.bound = find_own_bound(text, {file, *head, at, line});
    }
  }
  if (definitions > 1) kernel.name.reset(); // overloads cannot be told apart here
  return kernel;
}

} // namespace spillway
