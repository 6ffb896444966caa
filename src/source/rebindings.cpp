#include "source/rebindings.h"

#include "source/other_builds.h"

namespace spillway {
namespace {

using namespace clang;

/// The words of the declaration that `code` starts with, if that is of such a kind.
std::span<const Token> rebinding_at(std::span<const Token> code) {
  const auto is = [&](size_t at, std::string_view word) {
    return at < code.size() && code[at].text == word;
  };
  if (!is(0, "typedef") && !is(0, "using") && !(is(0, "namespace") && is(2, "=")) &&
      !(is(0, "template") && is(2, ">")))
    return {};
  return {code.begin(), std::ranges::find_if(code, [](const Token &token) {
            return token.text == ";" || token.text == "{";
          })};
}

/// The words of each `#define` of a name, after that.
std::vector<std::span<const Token>> definitions_of(const Ast &ast, std::string_view name) {
  std::vector<std::span<const Token>> all;
  for (const auto &[path, text] : ast.texts)
    for (const Directive &one : ast.other_builds().file(path).directives)
      if (one.name == "define" && one.words.size() > 1 && one.words[0].text == name)
        all.emplace_back(one.words);
  return all;
}

bool takes_arguments(std::span<const Token> words) {
  return words[1].text == "(" && words[1].offset == words[0].offset + words[0].text.size();
}

/// An operator or a cast, which is no expression by itself.
bool is_fragment(std::span<const Token> words) {
  const std::string_view last = words.back().text;
  return last == ")"
             ? !match("^(int|long|short|char|unsigned|signed|.*_t)$", words[words.size() - 2].text)
                       .empty() &&
                   words[1].text == "(" && std::ranges::count(words, "(", &Token::text) == 1
             : words.size() == 2 && !match("^[-+*/%&|^<>=!~]+$", last).empty();
}

std::string varying_in(const Ast &ast, std::span<const Token> code,
                       std::set<std::string_view> &seen) {
  const auto is_alike = [](const Token &a, const Token &b) {
    const auto is_limit = [](std::string_view word) { return !match("min|max", word).empty(); };
    return a.text == b.text || (is_arithmetic_function(a.text) && is_arithmetic_function(b.text) &&
                                (a.text.starts_with(b.text) || b.text.starts_with(a.text) ||
                                 !(is_limit(a.text) || is_limit(b.text))));
  };
  for (const Token &word : code) {
    if (!ast.other_builds().is_macro(word.text) || !seen.insert(word.text).second) continue;
    const auto all = definitions_of(ast, word.text);
    for (const std::span<const Token> one : all) {
      if (takes_arguments(one)
              ? !llvm::all_of(all,
                              [&](auto other) { return std::ranges::equal(one, other, is_alike); })
              : is_fragment(one))
        return std::string(word.text);
      if (!takes_arguments(one)) continue;
      if (const std::string inner = varying_in(ast, one.subspan(1), seen); !inner.empty())
        return inner;
    }
  }
  return "";
}

} // namespace

std::string varying_formula(const Ast &ast, const Span &span) {
  std::set<std::string_view> seen;
  return varying_in(ast, ast.other_builds().file(span.file).code_in(span.begin, span.end), seen);
}

bool may_be_rebound(const Ast &ast, const FunctionDecl &function, const Span &user) {
  Strings names;
  for (const DeclContext *own = &function; own != nullptr; own = own->getParent())
    if (const auto *named = dyn_cast<NamedDecl>(own)) names.push_back(named->getNameAsString());
  const OtherBuilds &builds = ast.other_builds();
  for (const auto &[path, text] : ast.texts)
    for (const Conditional &branch : builds.file(path).branches) {
      if (builds.comes_with({path, branch.begin + 1, branch.begin + 1}, user)) continue;
      for (auto code = builds.file(path).code_in(branch.begin, branch.end); !code.empty();
           code = code.subspan(1))
        for (const Token &word : rebinding_at(code))
          if (contains(names, word.text)) return true;
    }
  return false;
}

} // namespace spillway
