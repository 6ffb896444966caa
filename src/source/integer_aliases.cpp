// Portable code names its integers under an `#if`, as `uint` in one branch and `uint32_t` in
// another. Such a type varies with the build, but its size does not.
#include "source/other_builds.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using Tokens = std::span<const Token>;

/// Of `unsigned long`, `uint` or `int32_t`. 0 for anything else.
int bytes_of_builtin(Tokens words) {
  int bytes = words.empty() ? 0 : 4;
  for (const Token &word : words)
    if (const auto exact = match("^u?int(8|16|32|64)_t$", word.text); !exact.empty())
      bytes = static_cast<int>(*parse_integer(exact[1])) / 8;
    else if (const auto named = match("^u?(char|short|long)$", word.text); !named.empty())
      bytes = named[1] == "char" ? 1 : named[1] == "short" ? 2 : 8;
    else if (match("^(u?int|(un)?signed)$", word.text).empty())
      return 0;
  return bytes;
}

/// The type that the name at `at` is given there, which is empty unless it is in plain words.
/// Nothing where the name is only used.
std::optional<Tokens> type_given(Tokens code, size_t at) {
  const std::string_view before = code[at - 1].text;
  const std::string_view after = code[at + 1].text;
  if (before == "using" && after == "=") {
    const Tokens rest = code.subspan(at + 2);
    return Tokens(rest.begin(), std::ranges::find(rest, ";", &Token::text));
  }
  size_t start = at;
  while (start > 0 && code[start - 1].text != "typedef" && llvm::isAlpha(code[start - 1].text[0]))
    --start;
  const bool in_typedef = start > 0 && start < at && code[start - 1].text == "typedef";
  if (in_typedef && after == ";") return code.subspan(start, at - start);
  if ((in_typedef && contains(std::array{",", "[", "__attribute__"}, after)) ||
      (after == ";" && before != "=") ||
      contains(std::array{"struct", "class", "union", "enum", "typename"}, before))
    return Tokens{};
  return std::nullopt;
}

} // namespace

int OtherBuilds::integer_bytes(std::string_view name, Names open) const {
  const Token word{name};
  if (const int own = bytes_of_builtin({&word, 1}); own > 0) return own;
  if (!open.insert(name).second) return 0;
  const auto bytes_of = [&](Tokens type) {
    return type.size() == 1 ? integer_bytes(type[0].text, open) : bytes_of_builtin(type);
  };
  for (const clang::NamedDecl *declared : declared_as(name))
    if (const auto place = ast_.place(declared->getLocation());
        !isa<clang::TypedefNameDecl>(declared) || !place ||
        alternative_files_.contains(place->file))
      return 0;
  std::set<int> sizes;
  if (is_macro(name))
    for (const Definition &one : macros_.at(name))
      sizes.insert(one.replaceable || one.takes_arguments ? 0 : bytes_of(one.body));
  for (const auto &[path, text] : files_)
    for (size_t at = 1; at + 1 < text.code.size(); ++at)
      if (const auto type = text.code[at].text == name ? type_given(text.code, at) : std::nullopt)
        sizes.insert(bytes_of(*type));
  return sizes.size() == 1 ? *sizes.begin() : 0;
}

} // namespace spillway
