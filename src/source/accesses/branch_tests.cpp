#include "source/accesses/branch_tests.h"

#include "source/body_reader.h"
#include "source/other_builds.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using namespace clang;

class BranchReader {
public:
  BranchReader(const Ast &ast, const Stmt &body, const Span &span, const Span &kernel)
      : ast_(ast), body_(body), span_(span), text_(ast.other_builds().file(span.file)),
        stretch_{span.file, std::min(span.begin, kernel.begin), std::max(span.end, kernel.end)} {}

  bool read(BranchTests &tests) {
    std::map<int, Strings> earlier; // by group, what holds if its branches so far are off
    for (const Directive &directive : text_.directives_in(span_.begin, span_.end)) {
      if (directive.name == "pragma") continue;
      if (!directive.is_conditional() || !parts_statements(directive)) return false;
      if (directive.name == "endif") continue;
      const Conditional &branch = text_.branches[directive.branch];
      const size_t opening = text_.directives[branch.opening].begin;
      if (opening < span_.begin || branch.end > span_.end || !is_balanced(branch)) return false;
      tests.groups.push_back({span_.file, opening, branch.end});
      Strings &off = earlier[branch.opening];
      Strings taken = off;
      if (directive.name != "else") {
        if (!llvm::all_of(directive.words, [&](auto &word) { return is_steady(word.text); }))
          return false;
        taken.push_back(condition_of(directive));
        off.push_back("!" + taken.back());
      }
      const bool is_reached = branch.parent < 0 ||
                              text_.branches[branch.parent].begin < span_.begin ||
                              is_compiled(text_.branches[branch.parent]);
      if (is_reached && !text_.code_in(branch.begin, branch.end).empty())
        tests.conditions.insert(is_compiled(branch) ? join(taken, " && ")
                                : taken.size() == 1 ? "!" + taken[0]
                                                    : "!(" + join(taken, " && ") + ")");
    }
    each_node(&body_, [&](const Stmt &node) {
      if (const auto *statement = dyn_cast<DeclStmt>(&node);
          statement != nullptr && text_.branch_at(offset_of(node)) != text_.branch_at(span_.begin))
        for (const Decl *declared : statement->decls())
          if (const auto *named = dyn_cast<NamedDecl>(declared))
            tests.variables.push_back(named->getNameAsString());
    });
    return llvm::none_of(text_.directives_in(stretch_.begin, stretch_.end),
                         [](const Directive &one) { return one.name == "include"; });
  }

private:
  size_t offset_of(const Stmt &node) const {
    const auto place = ast_.place(node.getBeginLoc());
    return place && place->file == span_.file ? place->begin : span_.begin;
  }

  bool is_compiled(const Conditional &branch) const {
    return any_node(&body_, [&](const Stmt &node) {
      return branch.begin <= offset_of(node) && offset_of(node) < branch.end;
    });
  }

  bool parts_statements(const Directive &directive) const {
    const Token &before = text_.code_in(0, directive.begin).back();
    const std::string_view after = text_.code_in(directive.end, SIZE_MAX).front().text;
    return contains(std::array{";", "{", "}"}, before.text) && after != "else" &&
           (after != "while" || before.text == "{" ||
            !mentions(ast_.text({span_.file, span_.begin, directive.begin}), "do")) &&
           depth_of(text_.code_in(span_.begin, directive.begin), "(", ")") == 0 &&
           std::ranges::count(text_.directives_in(before.offset, directive.begin), "pragma",
                              &Directive::name) == 0;
  }

  /// -1 if it ever closes more than it has opened.
  static int depth_of(std::span<const Token> code, std::string_view open, std::string_view close) {
    int depth = 0;
    for (const Token &token : code)
      if (depth += token.text == open ? 1 : token.text == close ? -1 : 0; depth < 0) break;
    return depth;
  }

  bool is_balanced(const Conditional &branch) const {
    return depth_of(text_.code_in(branch.begin, branch.end), "{", "}") == 0;
  }

  static std::string condition_of(const Directive &directive) {
    std::string words;
    for (const Token &word : directive.words)
      words += fmt::format(
          "{}{}",
          words.empty() || (&word - 1)->offset + (&word - 1)->text.size() == word.offset ? "" : " ",
          word.text);
    if (directive.name.ends_with("def"))
      return fmt::format("{}defined({})", directive.name.ends_with("ndef") ? "!" : "", words);
    return directive.words.size() == 1 ? words : "(" + words + ")";
  }

  /// It means the same after the kernel as here, and to the host as to every device.
  bool is_steady(std::string_view word) {
    if ((!llvm::isAlpha(word[0]) && word[0] != '_') || !seen_.insert(word).second ||
        contains(std::array{"CUDA_VERSION", "CUDART_VERSION", "NDEBUG", "_DEBUG"}, word))
      return true;
    if (word[0] == '_' ||
        (!ast_.other_builds().is_macro(word) && ast_.context.Idents.get(word).hadMacroDefinition()))
      return false;
    for (const auto &[path, whole] : ast_.texts) {
      const DirectedText &file = ast_.other_builds().file(path);
      for (const Directive &one : file.directives) {
        if ((one.name != "define" && one.name != "undef") || one.words.empty() ||
            one.words[0].text != word)
          continue;
        if (stretch_.holds({path, one.begin, one.end}) || !is_steady(file, one)) return false;
      }
    }
    return true;
  }

  /// With the tests that it stands under.
  bool is_steady(const DirectedText &file, const Directive &definition) {
    const auto has_steady_words = [&](const Directive &one) {
      return llvm::all_of(one.words, [&](const Token &word) { return is_steady(word.text); });
    };
    for (int at = definition.branch; at >= 0; at = file.branches[at].parent)
      for (const Directive &test : file.directives)
        if (test.is_conditional() && test.name != "endif" &&
            file.branches[std::max(test.branch, 0)].opening == file.branches[at].opening &&
            !has_steady_words(test))
          return false;
    return has_steady_words(definition);
  }

  const Ast &ast_;
  const Stmt &body_;
  Span span_;
  const DirectedText &text_;
  Span stretch_; ///< of the function, the kernel and all between them
  std::set<std::string_view> seen_;
};

} // namespace

bool BranchTests::add(const Ast &ast, const FunctionDecl &function, const FunctionDecl &kernel) {
  const Stmt &body = *written_definition(function).getBody();
  const auto own = ast.span(body.getSourceRange());
  const auto last = ast.span(written_definition(kernel).getSourceRange());
  return own && last && own->file == last->file && BranchReader(ast, body, *own, *last).read(*this);
}

} // namespace spillway
