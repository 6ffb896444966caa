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

} // namespace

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
