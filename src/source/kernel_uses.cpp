#include "source/kernel_uses.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using Tokens = std::vector<Token>;

std::string_view text_at(const Tokens &tokens, size_t index) {
  return index < tokens.size() ? tokens[index].text : "";
}

bool ends_statement(std::string_view word) { return contains(std::array{";", "{", "}"}, word); }

/// Past a name and its template arguments.
size_t end_of_name(const Tokens &tokens, size_t name) {
  if (text_at(tokens, name + 1) != "<") return name + 1;
  int depth = 0;
  for (size_t i = name + 1; i < tokens.size() && tokens[i].text != ";"; ++i) {
    const std::string_view word = tokens[i].text;
    if (word == "(") i = closing_parenthesis(tokens, i);
    depth += word == "<" ? 1 : word == ">" ? -1 : word == ">>" ? -2 : 0;
    if (depth <= 0) return i + 1;
  }
  return tokens.size();
}

/// `template __global__ void k<float>(...)`, where a specialisation has `template <>`.
bool is_explicit_instantiation(const Tokens &tokens, size_t name) {
  for (size_t i = name; i > 0 && !ends_statement(tokens[i - 1].text); --i)
    if (tokens[i - 1].text == "template") return tokens[i].text != "<";
  return false;
}

/// The block of `<<<grid, 128>>>`, from the first token of the grid.
std::optional<Dim3> literal_block(const Tokens &tokens, size_t grid) {
  size_t comma = grid;
  for (; comma < tokens.size() && tokens[comma].text != ","; ++comma) {
    if (contains(std::array{"<", ">>", "{"}, tokens[comma].text)) return std::nullopt;
    if (tokens[comma].text == "(") comma = closing_parenthesis(tokens, comma);
  }
  const auto threads = parse_integer(text_at(tokens, comma + 1));
  if (!threads || !contains(std::array{",", ">>"}, text_at(tokens, comma + 2))) return std::nullopt;
  return Dim3{*threads, 1, 1};
}

} // namespace

bool KernelUses::may_set_attributes() const {
  return std::ranges::any_of(others, [](const OtherUse &use) {
    return use.kind == OtherUse::attribute || use.kind == OtherUse::address;
  });
}

OtherUse::Kind use_by(std::string_view function) {
  const auto is = [&](const std::string &expression) {
    return !match(("^(cuda|hip)(" + expression + ")$").c_str(), function).empty();
  };
  if (is("Func(Get[A-Za-z]+|Set(Cache|SharedMem)Config)")) return OtherUse::harmless;
  if (is("Occupancy[A-Za-z]+")) return OtherUse::occupancy;
  if (is("FuncSetAttribute")) return OtherUse::attribute;
  return is("Launch(Cooperative)?Kernel[A-Za-z]*") ? OtherUse::launch : OtherUse::address;
}

std::optional<size_t> enclosing_call(const Tokens &tokens, size_t index) {
  if (index == 0) return std::nullopt;
  for (size_t i = index - 1, depth = 0; i > 0 && !ends_statement(tokens[i].text); --i) {
    if (tokens[i].text == ")") ++depth;
    if (tokens[i].text != "(") continue;
    if (depth > 0)
      --depth;
    else if (const char first = tokens[i - 1].text[0]; llvm::isAlpha(first) || first == '_')
      return i - 1;
  }
  return std::nullopt;
}

OtherUse read_use(const fs::path &file, const std::string &text, const Tokens &tokens,
                  size_t index) {
  const auto line = 1 + std::count(text.begin(), text.begin() + tokens[index].offset, '\n');
  const std::string place = place_text({.file = file, .line = static_cast<int>(line)});
  const size_t end = end_of_name(tokens, index);
  if (text_at(tokens, end) == "<<" && text_at(tokens, end + 1) == "<")
    return {OtherUse::launch, fmt::format("the launch at {} is not parsed", place), true,
            literal_block(tokens, end + 2)};
  if (text_at(tokens, end) == "(" && is_explicit_instantiation(tokens, index)) return {};
  if (contains(std::array{"(", ""}, text_at(tokens, end)) || text_at(tokens, index - 1) == "define")
    return {OtherUse::declaration, fmt::format("{} may declare another kernel of its name", place)};
  const auto call = enclosing_call(tokens, index);
  const OtherUse::Kind kind = call ? use_by(tokens[*call].text) : OtherUse::address;
  return {kind, fmt::format("{} takes its address", place),
          kind == OtherUse::launch || kind == OtherUse::address};
}

std::vector<OtherUse> uses_in(const fs::path &file, const std::string &text,
                              const std::string &identifier) {
  const Tokens tokens = tokenize(text);
  std::vector<OtherUse> uses;
  for (size_t i = 0; i < tokens.size(); ++i)
    if (tokens[i].text == identifier) uses.push_back(read_use(file, text, tokens, i));
  return uses;
}

std::string place_text(const Span &span) {
  return fmt::format("{}:{}", display_path(span.file), span.line);
}

} // namespace spillway
