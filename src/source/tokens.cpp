#include "source/tokens.h"

#include "machine/symbol.h"

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>

namespace spillway {
namespace {

/// The index of the `)` that closes the `(` at `open`, or the size if there is none.
size_t closing(const std::vector<Token> &tokens, size_t open) {
  if (open >= tokens.size() || tokens[open].text != "(") return tokens.size();
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    if (tokens[i].text == "(") ++depth;
    if (tokens[i].text == ")" && --depth == 0) return i;
  }
  return tokens.size();
}

/// The offset of the head of the kernel that is defined with its name at `name`.
std::optional<size_t> kernel_head_at(const std::vector<Token> &tokens, size_t name) {
  const size_t close = closing(tokens, name + 1);
  if (close + 1 >= tokens.size() || tokens[close + 1].text != "{") return std::nullopt;
  bool is_kernel = false;
  size_t first = name;
  for (; first > 0 && !contains(std::array{";", "{", "}"}, tokens[first - 1].text); --first)
    is_kernel |= contains(std::array{"__global__", "__kernel", "kernel"}, tokens[first - 1].text);
  return is_kernel ? std::optional(tokens[first].offset) : std::nullopt;
}

} // namespace

std::vector<Token> tokenize(const std::string &text) {
  clang::LangOptions options;
  options.CPlusPlus = options.CPlusPlus11 = options.CPlusPlus14 = true;
  options.LineComment = options.RawStringLiterals = true;
  clang::Lexer lexer({}, options, text.data(), text.data(), text.data() + text.size());
  std::vector<Token> tokens;
  for (clang::Token token{}; lexer.LexFromRawLexer(token), token.isNot(clang::tok::eof);) {
    const size_t offset = lexer.getBufferLocation() - text.data() - token.getLength();
    tokens.push_back({std::string_view(text).substr(offset, token.getLength()), offset});
  }
  return tokens;
}

bool mentions(const std::string &text, std::string_view identifier) {
  if (text.find(identifier) == std::string::npos) return false;
  return std::ranges::any_of(tokenize(text), [&](const Token &t) { return t.text == identifier; });
}

std::string unused_name(const FileTexts &texts, const std::string &wanted) {
  for (int number = 1;; ++number) {
    std::string name = number == 1 ? wanted : wanted + std::to_string(number);
    if (std::ranges::none_of(texts, [&](const auto &file) { return mentions(file.second, name); }))
      return name;
  }
}

std::optional<Span> find_word(const std::string &text, const Span &head, std::string_view word) {
  const std::string part = text.substr(head.begin, head.end - head.begin);
  const std::vector<Token> tokens = tokenize(part);
  const size_t at = std::ranges::find(tokens, word, &Token::text) - tokens.begin();
  if (at == tokens.size()) return std::nullopt;
  const Token &last =
      tokens[closing(tokens, at + 1) < tokens.size() ? closing(tokens, at + 1) : at];
  return Span{head.file, head.begin + tokens[at].offset,
              head.begin + last.offset + last.text.size(), head.line};
}

std::optional<OwnBound> find_own_bound(const std::string &text, const Span &head) {
  const std::string part = text.substr(head.begin, head.end - head.begin);
  const std::vector<Token> tokens = tokenize(part);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool launch_bounds = tokens[i].text == "__launch_bounds__";
    const size_t close = closing(tokens, i + 1);
    if ((!launch_bounds && tokens[i].text != "__maxnreg__") || close == tokens.size()) continue;
    OwnBound bound{{head.file, head.begin + tokens[i].offset, head.begin + tokens[close].offset + 1,
                    head.line}};
    size_t end = i + 2;
    while (end < close && tokens[end].text != ",")
      end = tokens[end].text == "(" ? closing(tokens, end) + 1 : end + 1;
    const size_t first = tokens[i + 2].offset;
    if (launch_bounds) bound.threads = trim(part.substr(first, tokens[end].offset - first));
    return bound;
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
