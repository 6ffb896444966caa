#include "toolchain/forwarded.h"

namespace spillway {
namespace {

constexpr std::string_view special = "$`\"'\\;&|<>(){}*?!#\n";

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != letters.npos;
}

/// nvcc keeps double quotes, and a comma between them. It takes one backslash away.
std::string as_pasted(std::string_view value) {
  std::string text;
  bool quoted = false;
  for (size_t i = 0; i < value.size(); ++i)
    if (value[i] == '\\' && i + 1 < value.size()) {
      text += value[++i];
    } else {
      quoted ^= value[i] == '"';
      text += value[i] == ',' && !quoted ? ' ' : value[i];
    }
  return text;
}

std::optional<Strings> shell_words(std::string_view text) {
  Strings words{""};
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote != 0 ? letter == quote : is_among(letter, "'\""))
      quote = quote != 0 ? '\0' : letter;
    else if (letter == '\\' && i + 1 < text.size() &&
             (quote == 0 || (quote == '"' && is_among(text[i + 1], "$`\"\\"))))
      words.back() += text[++i];
    else if (quote != '\'' && is_among(letter, quote == 0 ? special : "$`"))
      return std::nullopt;
    else if (quote == 0 && is_among(letter, " \t"))
      words.emplace_back();
    else
      words.back() += letter;
  }
  std::erase(words, "");
  return quote == 0 ? std::optional(words) : std::nullopt;
}

} // namespace

bool is_plain(std::string_view text, bool commas) {
  return text.find_first_of(special) == text.npos && (commas || text.find(',') == text.npos);
}

std::optional<Strings> forwarded_words(std::string_view value) {
  return shell_words(as_pasted(value));
}

std::string forwarded_value(const std::string &word) {
  if (is_plain(word) && word.find_first_of(" \t") == word.npos) return word;
  std::string value;
  for (const char letter : "'" + replaced(word, "'", R"('\'')") + "'")
    value.append(is_among(letter, "\\,\"") ? "\\" : "").push_back(letter);
  return value;
}

} // namespace spillway
