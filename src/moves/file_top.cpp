#include "moves/file_top.h"

#include "source/directives.h"

#include <fmt/format.h>

namespace spillway {

namespace {

/// Within the include guard, if the file has one.
Token first_code(const std::string &text) {
  const std::vector<Token> tokens = tokenize(text);
  const bool is_guarded =
      directive_at(tokens, 0) == "ifndef" &&
      std::ranges::count(branches_of(text), tokens[0].offset, &Branch::begin) == 0;
  if (!is_guarded) return tokens.at(0);
  size_t next = 0;
  for (int lines = 0; lines < 2; lines += tokens.at(next).starts_line ? 1 : 0) ++next;
  return tokens[next];
}

} // namespace

Edit at_top(const FileTexts &texts, const fs::path &file, const std::string &text) {
  const std::string &original = texts.at(file);
  const Token first = first_code(original);
  const std::string_view opening = std::string_view(original).substr(0, first.offset);
  const size_t line_of_code = line_start(original, first.offset);
  const bool stands_apart = first.in_directive ? trim(opening.substr(line_of_code)).empty()
                                               : !match("\n[ \t\r]*\n[ \t]*$", opening).empty();
  const size_t at = stands_apart ? line_of_code : original.size() - unmarked(original).size();
  const int line = 1 + static_cast<int>(std::ranges::count(opening.substr(0, at), '\n'));
  return {{file, at, at, line}, text};
}

Edit above_device_code(const FileTexts &texts, const fs::path &file, const std::string &text) {
  const std::string &original = texts.at(file);
  const DirectedText directed(original);
  std::vector<std::pair<size_t, size_t>> unbraced{{0, original.size()}};
  for (int depth = 0; const Token &token : directed.code) {
    const bool is_device = token.text == "__global__" || token.text == "__device__";
    if (depth == 0 && (is_device || token.text == "{")) unbraced.back().second = token.offset;
    if (is_device) break;
    depth += token.text == "{" ? 1 : token.text == "}" ? -1 : 0;
    if (depth == 0 && token.text == "}") unbraced.emplace_back(token.offset, original.size());
  }
  size_t at = 0;
  bool is_due = false;
  for (const auto &[begin, end] : unbraced)
    for (const Directive &directive : directed.directives_in(begin, end)) {
      is_due |= directive.name == "include";
      if (!is_due || directive.branch >= 0) continue;
      at = std::min(original.find('\n', directive.end), original.size() - 1) + 1;
      is_due = false;
    }
  if (at == 0) return at_top(texts, file, text);
  // It stands before the line's end, since another patch may put a `template` before the next line.
  const bool has_gap = trim(original.substr(at, original.find('\n', at) - at)).empty();
  if (!has_gap) at = original.find_last_not_of("\r\n", at - 1) + 1;
  const int line = 1 + static_cast<int>(std::count(original.begin(), original.begin() + at, '\n'));
  return {{file, at, at, line},
          fmt::format(fmt::runtime(has_gap ? "\n{}\n" : "\n\n{}"), trim(text))};
}

bool defines(const std::string &text, std::string_view macro) {
  return text.find(fmt::format("#define {}(", macro)) != std::string::npos;
}

std::string Choice::definition() const {
  return fmt::format("// {1}\n#if {2}\n#define {0}(here, elsewhere) {3}\n#else\n"
                     "#define {0}(here, elsewhere) elsewhere\n#endif\n\n",
                     name, comment, condition, chosen);
}

std::string Choice::use(const std::string &here, const std::string &elsewhere) const {
  const Strings earlier = elsewhere.starts_with(name + "(") ? arguments_of(elsewhere) : Strings{};
  return fmt::format("{}({}, {})", name, here, earlier.size() == 2 ? earlier[1] : elsewhere);
}

} // namespace spillway
