#include "source/other_builds.h"

#include "source/effects.h"
#include "source/other_builds_words.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using namespace clang;
using Tokens = std::span<const spillway::Token>;

bool is_type_word(std::string_view word) {
  return !match("^(const|signed|unsigned|void|bool|size_t|u?int[0-9]+_t|"
                "(__)?(u?(char|short|int|long|longlong)|float|double|half)[0-9]*)$",
                word)
              .empty();
}

std::string_view text_at(Tokens tokens, size_t at) {
  return at < tokens.size() ? tokens[at].text : "";
}

bool is_assert(Tokens tokens, size_t at) {
  return tokens[at].text == "assert" && text_at(tokens, at + 1) == "(";
}

/// Past the `)` of the arguments that follow a name, or past the name if it has none.
size_t end_of_call(Tokens tokens, size_t name) {
  size_t at = name + 1;
  for (int depth = 0;
       at < tokens.size() && (depth > 0 || (at == name + 1 && tokens[at].text == "(")); ++at)
    depth += tokens[at].text == "(" ? 1 : tokens[at].text == ")" ? -1 : 0;
  return at;
}

std::string options_of(const SourceManager &sources) {
  for (unsigned i = 0; i < sources.local_sloc_entry_size(); ++i) {
    const SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(i);
    if (!entry.isFile() || entry.getFile().getContentCache().OrigEntry) continue;
    const StringRef text = entry.getFile().getContentCache().getBufferDataIfLoaded().value_or("");
    if (const StringRef rest = text.split("\"<command line>\" 1\n").second; !rest.empty())
      return rest.split("\"<built-in>\"").first.str();
  }
  return "";
}

class DeclarationFinder : public ConstDynamicRecursiveASTVisitor {
public:
  using Found = std::map<std::string, std::vector<const NamedDecl *>, std::less<>>;
  DeclarationFinder(const Ast &ast, Found &found) : ast_(ast), found_(found) {
    ShouldVisitImplicitCode = true; // for the `operator()` of a lambda
  }

  bool TraverseDecl(const Decl *declared) override {
    const bool foreign = declared != nullptr && !ast_.place(declared->getLocation());
    return foreign || ConstDynamicRecursiveASTVisitor::TraverseDecl(declared);
  }

  bool VisitNamedDecl(const NamedDecl *declared) override {
    if (!declared->isImplicit()) found_[declared->getNameAsString()].push_back(declared);
    return true;
  }

private:
  const Ast &ast_;
  Found &found_;
};

} // namespace

bool is_arithmetic_function(std::string_view name) {
  return !match("^(make_[a-z]+[1-4]|(__|native_|half_)?(u?l?l?(min|max|abs)|f(min|max|abs|ma|mod|"
                "divide)|floor|ceil|trunc|round|rint|r?sqrt|cbrt|exp(2|10|m1)?|log(2|10|1p)?|powr?|"
                "a?(sin|cos|tan)h?|atan2|erfc?|hypot|copysign|clamp|mad|u?m(ul|ad)24|saturate)f?)$",
                name)
              .empty();
}

bool has_only_simple_asserts(const Ast &ast, const Span &text) {
  const Tokens words = ast.other_builds().file(text.file).code_in(text.begin, text.end);
  bool within = false;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string_view word = words[i].text;
    const bool calls =
        (llvm::isAlnum(word.back()) || word.back() == '_') && words[i + 1].text == "(";
    if (within &&
        (calls ||
         !match("^(\\+\\+|--|([-+*/%&|^]|<<|>>)?=|(thread|block)Idx|(block|grid)Dim)$", word)
              .empty()))
      return false;
    within = word == "assert" || (within && word != ";");
  }
  return true;
}

const OtherBuilds &Ast::other_builds() const {
  if (other_builds_ == nullptr) other_builds_ = std::make_shared<OtherBuilds>(*this);
  return *other_builds_;
}

OtherBuilds::OtherBuilds(const Ast &ast)
    : ast_(ast), options_text_(options_of(ast.context.getSourceManager())),
      options_(options_text_) {
  for (const auto &[path, text] : ast.texts) files_.emplace(path, text);
  for (const Decl *declared : ast.own_declarations())
    DeclarationFinder(ast, declarations_).TraverseDecl(declared);
  read_alternative_files();
  read_macros(options_, true);
  for (const auto &[path, text] : files_) {
    read_macros(text, alternative_files_.contains(path));
    read_skipped_declarations(path, text);
  }
}

void OtherBuilds::read_alternative_files() {
  std::set<fs::path> names;
  for (const auto &[path, text] : files_) {
    std::map<int, std::map<int, std::set<fs::path>>> included; // by group, and then by branch
    for (const Directive &one : text.directives)
      if (one.name == "include" && one.branch >= 0 && text_at(one.words, 0).starts_with('"'))
        included[text.branches[one.branch].opening][one.branch].insert(
            fs::path(StringRef(one.words[0].text).trim('"').str()).filename());
    for (auto &[group, branches] : included)
      for (auto &[branch, files] : branches)
        if (branches.size() > 1) names.merge(files);
  }
  for (const auto &[path, text] : files_)
    if (names.contains(path.filename())) alternative_files_.insert(path);
}

void OtherBuilds::read_macros(const DirectedText &text, bool replaceable) {
  for (const Directive &directive : text.directives) {
    if (directive.name != "define" || directive.words.empty()) continue;
    const Tokens words = directive.words;
    const std::string_view name = words[0].text;
    Definition made{.takes_arguments = text_at(words, 1) == "(" &&
                                       words[1].text.data() == name.data() + name.size(),
                    .conditional = directive.branch >= 0,
                    .replaceable = replaceable};
    const size_t body = made.takes_arguments ? end_of_call(words, 0) : 1;
    for (size_t i = 1; i < body; ++i)
      if (is_word(words[i].text) || (words[i].text == "..." && !is_word(words[i - 1].text)))
        made.parameters.push_back(words[i].text == "..." ? "__VA_ARGS__" : words[i].text);
    made.body = words.subspan(body);
    for (int branch = directive.branch; branch >= 0; branch = text.branches[branch].parent)
      made.replaceable |= std::ranges::count(text.directives[text.branches[branch].opening].words,
                                             name, &spillway::Token::text) > 0;
    macros_[name].push_back(made);
  }
}

void OtherBuilds::read_skipped_declarations(const fs::path &path, const DirectedText &text) {
  const Tokens code = text.code;
  for (size_t i = 2; i < code.size(); ++i) {
    if (!is_word(code[i].text) || text.branch_at(code[i].offset) < 0 ||
        !is_one_of(text_at(code, i + 1), {"(", ";", "=", "[", ",", ")", "{"}))
      continue;
    const std::string_view before = code[i - 1].text;
    const bool after_type =
        is_one_of(before, {"*", "&"})
            ? is_type_word(code[i - 2].text) ||
                  llvm::any_of(declared_as(code[i - 2].text), llvm::IsaPred<TypeDecl>)
            : before == "}" || (is_word(before) &&
                                !is_one_of(before, {"return", "else", "do", "new", "delete"}));
    if (after_type && llvm::none_of(declared_as(code[i].text), [&](const NamedDecl *known) {
          const auto place = ast_.spelling(known->getLocation());
          return place && place->begin == code[i].offset && place->file == path;
        }))
      skipped_names_.insert(code[i].text);
  }
}

std::span<const NamedDecl *const> OtherBuilds::declared_as(std::string_view name) const {
  const auto found = declarations_.find(name);
  if (found == declarations_.end()) return {};
  return found->second;
}

std::vector<const FunctionDecl *> OtherBuilds::functions_named(const std::string &name) const {
  std::vector<const FunctionDecl *> functions;
  for (const NamedDecl *declared : declared_as(name))
    if (const auto *function = dyn_cast<FunctionDecl>(declared)) functions.push_back(function);
  return functions;
}

std::vector<const NamedDecl *> OtherBuilds::initialisers() const {
  std::vector<const NamedDecl *> all;
  for (const auto &[name, namesakes] : declarations_)
    llvm::copy_if(namesakes, std::back_inserter(all), [](const NamedDecl *declared) {
      const auto *field = dyn_cast<FieldDecl>(declared);
      const auto *constructor = dyn_cast<CXXConstructorDecl>(declared);
      return field != nullptr ? field->hasInClassInitializer()
                              : constructor != nullptr && constructor->isUserProvided();
    });
  return all;
}

bool OtherBuilds::has_alternatives(std::string_view macro) const {
  const std::vector<Definition> &all = macros_.at(macro);
  return all.size() > 1 || all[0].replaceable ||
         (all[0].conditional &&
          (skipped_names_.contains(macro) || !ast_.context.Idents.get(macro).hadMacroDefinition()));
}

bool OtherBuilds::has_alternatives(const NamedDecl &declared) const {
  const auto place = ast_.place(declared.getLocation());
  if (!place) return false;
  const std::string name = declared.getNameAsString();
  if (!declared.isDefinedOutsideFunctionOrMethod() || isa<ParmVarDecl, FieldDecl>(declared))
    if (file(place->file).branch_at(place->begin) < 0) return false;
  const DirectedText &text = file(place->file);
  const int own = text.branch_at(place->begin);
  const auto includes_instead = [&](const Directive &one) {
    return one.name == "include" && one.branch >= 0 && one.branch != own &&
           text.branches[one.branch].opening == text.branches[own].opening &&
           isa<FunctionDecl>(declared) && !declared.hasAttr<CUDAGlobalAttr>() &&
           text_at(one.words, 0).starts_with('"');
  };
  return (own >= 0 && llvm::any_of(text.directives, includes_instead)) ||
         alternative_files_.contains(place->file) || skipped_names_.contains(name) ||
         (is_macro(name) && has_alternatives(name));
}

bool OtherBuilds::is_constant_word(std::string_view word, bool called, Names &open) const {
  if (is_macro(word) && !open.contains(word)) return is_formula(word, called, open);
  if (is_type_word(word) || is_qualifier(word) || word == "sizeof") return true;
  if (!declared_as(word).empty())
    return llvm::all_of(declared_as(word), [](const NamedDecl *declared) {
      return isa<TypeDecl>(declared) ||
             (is_named_constant(*declared) && declared->isDefinedOutsideFunctionOrMethod());
    });
  if (called) return is_arithmetic_function(word);
  return is_one_of(word, {"true", "false", "warpSize"}) ||
         (!word.starts_with("__") &&
          !ast_.context.Idents.get(word).isKeyword(ast_.context.getLangOpts()) &&
          !is_one_of(word, {"threadIdx", "blockIdx", "blockDim", "gridDim"}) &&
          !word.starts_with("hip") && !skipped_names_.contains(word));
}

bool OtherBuilds::is_formula(const Definition &definition, bool called, Names &open) const {
  const Tokens body = definition.body;
  for (size_t i = 0; i < body.size(); ++i) {
    const std::string_view token = body[i].text;
    const bool calls =
        i + 1 < body.size() ? body[i + 1].text == "(" : called && !definition.takes_arguments;
    const bool is_prefix =
        i == 0 || (llvm::isPunct(body[i - 1].text.back()) && !is_one_of(body[i - 1].text, {")"}) &&
                   !is_word(body[i - 1].text));
    if (is_word(token)
            ? (contains(definition.parameters, token) ? calls
                                                      : !is_constant_word(token, calls, open))
            : is_one_of(token, {";", "{", "[", "->", "++", "--", "#", "##"}) ||
                  (token.ends_with('=') && !is_one_of(token, {"==", "!=", "<=", ">="})) ||
                  (is_prefix && is_one_of(token, {"*", "&"})))
      return false;
  }
  return true;
}

bool OtherBuilds::is_formula(std::string_view macro, bool called, Names &open) const {
  const std::vector<Definition> &all = macros_.at(macro);
  const bool qualifies = llvm::any_of(all, [](const Definition &one) {
    return one.body.size() == 1 && is_qualifier(one.body[0].text);
  });
  open.insert(macro);
  const bool result = llvm::all_of(all, [&](const Definition &one) {
    const auto is_used = [&](std::string_view parameter) {
      return std::ranges::count(one.body, parameter, &spillway::Token::text) > 0;
    };
    return (qualifies || !one.body.empty()) && llvm::all_of(one.parameters, is_used) &&
           (!one.replaceable || !one.takes_arguments ||
            is_arithmetic_function(lower_case(macro))) &&
           is_formula(one, called, open);
  });
  open.erase(macro);
  return result;
}

bool OtherBuilds::is_doubtful(Tokens tokens, size_t at, Names &open) const {
  const std::string_view word = tokens[at].text;
  if (is_assert(tokens, at) || (word == "if" && text_at(tokens, at + 1) == "constexpr"))
    return true;
  if (!is_macro(word) || open.contains(word)) return false;
  const bool called = text_at(tokens, at + 1) == "(";
  if (!called && at + 1 < tokens.size() &&
      llvm::all_of(macros_.at(word), std::mem_fn(&Definition::takes_arguments)))
    return false;
  if (has_alternatives(word)) return !is_formula(word, called, open);
  const Definition &only = macros_.at(word)[0];
  bool doubtful = only.body.empty() || llvm::any_of(only.parameters, [&](std::string_view name) {
                    return std::ranges::count(only.body, name, &spillway::Token::text) == 0;
                  });
  open.insert(word);
  for (size_t i = 0; !doubtful && i < only.body.size(); ++i)
    doubtful = !contains(only.parameters, only.body[i].text) && is_doubtful(only.body, i, open);
  open.erase(word);
  return doubtful;
}

bool OtherBuilds::is_made_of(std::string_view macro, const Names &parameters, Names &open) const {
  if (!open.insert(macro).second) return true;
  return llvm::all_of(macros_.at(macro), [&](const Definition &one) {
    return !one.body.empty() && (!one.replaceable || !one.takes_arguments) &&
           llvm::all_of(one.body, [&](const spillway::Token &token) {
             const std::string_view word = token.text;
             if (!is_word(word))
               return llvm::isDigit(word[0]) ||
                      is_one_of(word, {"(", ")", ",", "+", "-", "/", "%", "<<", ">>"}) ||
                      (word == "*" && &token != one.body.data() &&
                       !is_one_of((&token - 1)->text, {"(", ",", "+", "-", "*"}));
             return contains(one.parameters, word) ||
                    (is_macro(word)
                         ? is_made_of(word, parameters, open)
                         : parameters.contains(word) ||
                               (!declared_as(word).empty() && is_constant_word(word, false, open)));
           });
  });
}

bool OtherBuilds::is_setting(std::string_view macro, const Span &use) const {
  if (!is_macro(macro) ||
      llvm::any_of(macros_.at(macro), std::mem_fn(&Definition::takes_arguments)))
    return false;
  for (const auto &[name, namesakes] : declarations_)
    for (const NamedDecl *declared : namesakes) {
      const auto *function = dyn_cast<FunctionDecl>(declared);
      const auto body = function != nullptr && function->doesThisDeclarationHaveABody()
                            ? ast_.span(function->getBody()->getSourceRange())
                            : std::nullopt;
      if (!body || !body->holds(use)) continue;
      Names parameters;
      for (const ParmVarDecl *one : function->parameters())
        if (one->getType()->isIntegerType() && never_changes(*one) &&
            llvm::count_if(declared_as(one->getName()), [&](const NamedDecl *other) {
              return function->Encloses(other->getDeclContext());
            }) == 1)
          parameters.insert(one->getName());
      Names open;
      return is_made_of(macro, parameters, open);
    }
  return false;
}

bool OtherBuilds::tests_only_templates(Tokens tokens, size_t keyword) const {
  return llvm::none_of(tokens.first(end_of_call(tokens, keyword + 1)).subspan(keyword),
                       [&](const spillway::Token &token) {
                         return is_macro(token.text) ||
                                llvm::any_of(declared_as(token.text), [](const NamedDecl *one) {
                                  return !one->isTemplateParameter() &&
                                         isa<VarDecl, TypedefNameDecl, FunctionDecl>(one);
                                });
                       });
}

std::string OtherBuilds::doubt(const Span &span, const Excused &excused) const {
  const DirectedText &text = file(span.file);
  const auto at_line = [&](std::string_view what, size_t offset) {
    const std::string &all = ast_.texts.at(span.file);
    return fmt::format("{} at line {}", what,
                       1 + std::count(all.begin(), all.begin() + offset, '\n'));
  };
  for (const Directive &directive : text.directives_in(span.begin, span.end))
    if (directive.name != "pragma" && !(excused.conditionals && directive.is_conditional()))
      return at_line(fmt::format("`#{}`", directive.name), directive.begin);
  const Tokens rest = text.code_in(span.begin, SIZE_MAX);
  Names open;
  for (size_t i = 0; i < rest.size() && rest[i].offset < span.end; ++i) {
    const std::string_view word = rest[i].text;
    if ((excused.asserts && is_assert(rest, i)) || !is_doubtful(rest, i, open) ||
        (word == "if" ? excused.template_branches && tests_only_templates(rest, i)
                      : is_setting(word, {span.file, rest[i].offset, rest[i].offset})))
      continue;
    return at_line(word == "if" ? "`if constexpr`" : fmt::format("the macro `{}`", word),
                   rest[i].offset);
  }
  return "";
}

std::optional<Span> OtherBuilds::text_around(SourceRange range) const {
  if (range.isInvalid()) return std::nullopt;
  return ast_.span(ast_.context.getSourceManager().getExpansionRange(range).getAsRange());
}

std::string OtherBuilds::doubt(const Stmt &node) const {
  const auto span = text_around(node.getSourceRange());
  return span ? doubt(*span) : "";
}

std::string OtherBuilds::doubt(const FunctionDecl &definition, const Excused &excused) const {
  const FunctionDecl &written = written_definition(definition);
  const auto whole = text_around(written.getSourceRange());
  if (!whole || written.getBody() == nullptr) return "";
  if (has_alternatives(written))
    return fmt::format("another definition of `{}`", written.getNameAsString());
  const auto name = ast_.place(written.getLocation());
  if (name && name->file == whole->file)
    if (const std::string found = doubt({name->file, name->begin, whole->end}, excused);
        !found.empty())
      return found;
  const auto body = text_around(written.getBody()->getSourceRange());
  return body ? doubt(*body, excused) : "";
}

bool OtherBuilds::reaches(std::string_view word, std::string_view wanted, Names &seen) const {
  if (word == wanted) return true;
  if (!is_macro(word) || !seen.insert(word).second) return false;
  for (const Definition &definition : macros_.at(word))
    for (const spillway::Token &token : definition.body)
      if (token.text == "##" ||
          (!contains(definition.parameters, token.text) && reaches(token.text, wanted, seen)))
        return true;
  return false;
}

bool OtherBuilds::may_hide(const Span &span, std::initializer_list<std::string_view> words,
                           const std::set<size_t> &seen) const {
  const DirectedText &text = file(span.file);
  if (std::ranges::count(text.directives_in(span.begin, span.end), "include", &Directive::name) > 0)
    return true;
  const Tokens code = text.code_in(span.begin, span.end);
  const int own_branch = text.branch_at(span.begin);
  Names open;
  for (size_t i = 0, doubted_end = 0; i < code.size(); ++i) {
    if (is_doubtful(code, i, open))
      doubted_end =
          std::max(doubted_end, code[i].text == "if" ? code.size() : end_of_call(code, i));
    if ((i >= doubted_end &&
         (text.branch_at(code[i].offset) == own_branch || seen.contains(code[i].offset))) ||
        (i > 0 && is_one_of(code[i - 1].text, {".", "->"})))
      continue;
    for (const std::string_view word : words)
      if (Names macros; reaches(code[i].text, word, macros)) return true;
  }
  return false;
}

bool OtherBuilds::may_be_assigned(const DeclRefExpr &name) const {
  const auto call = text_around(name.getSourceRange());
  if (!call || !ast_.context.getSourceManager().isMacroArgExpansion(name.getLocation()) ||
      name.getType().isConstQualified() || !is_macro(ast_.text(*ast_.place(name.getLocation()))))
    return false;
  const Tokens before = file(call->file).code_in(0, call->begin);
  return !before.empty() && is_one_of(before.back().text, {";", "{", "}", ")", "else"}) &&
         text_at(file(call->file).code_in(call->end, SIZE_MAX), 0) == ";";
}

bool OtherBuilds::comes_with(const Span &needed, const Span &user) const {
  const DirectedText &text = file(needed.file);
  const int branch = text.branch_at(needed.begin);
  return branch < 0 || (user.file == needed.file && text.branches[branch].begin <= user.begin &&
                        user.begin < text.branches[branch].end);
}

bool OtherBuilds::is_declared_alike(const ValueDecl &declared, const Span &user) const {
  const auto head = text_around({declared.getBeginLoc(), declared.getLocation()});
  if (!head) return !ast_.place(declared.getLocation());
  if (!doubt(*head).empty()) return false;
  if (declared.isDefinedOutsideFunctionOrMethod()) return !has_alternatives(declared);
  return comes_with(*head, user) && (isa<ParmVarDecl>(declared) || !may_have_prefix(*head));
}

bool OtherBuilds::may_have_prefix(const Span &statement) const {
  const DirectedText &text = file(statement.file);
  const Tokens code = text.code_in(0, statement.begin);
  if (code.empty()) return false;
  const std::span<const Directive> between =
      text.directives_in(code.back().offset, statement.begin);
  if (llvm::none_of(between, std::mem_fn(&Directive::is_conditional))) {
    size_t name = code.size() - 1;
    for (int depth = 0; name > 0 && (depth > 0 || code[name].text == ")"); --name)
      if (depth += code[name].text == ")" ? 1 : code[name].text == "(" ? -1 : 0; depth == 0) {
        --name;
        break;
      }
    return is_macro(code[name].text) || code[name].text == "_Pragma";
  }
  // Each branch of the groups before it must end in a whole statement.
  size_t begin = code.back().offset;
  for (const int own = text.branch_at(statement.begin); const Conditional &branch : text.branches)
    if ((branch.end >= code.back().offset && branch.end <= statement.begin) ||
        (own >= 0 && &branch == &text.branches[own] && branch.begin > code.back().offset))
      begin = std::min(begin, text.directives[branch.opening].begin);
  return llvm::any_of(text.directives_in(begin, statement.begin), [&](const Directive &directive) {
    const Tokens before = text.code_in(0, directive.begin);
    if (!directive.is_conditional() || before.empty()) return false;
    return !is_one_of(before.back().text, {";", "{", "}"}) ||
           std::ranges::count(text.directives_in(before.back().offset, directive.begin), "pragma",
                              &Directive::name) > 0;
  });
}

bool OtherBuilds::may_have_else(const Span &statement) const {
  const DirectedText &text = file(statement.file);
  const Tokens rest = text.code_in(statement.end, SIZE_MAX);
  if (Names seen; rest.empty() || reaches(rest[0].text, "else", seen)) return true;
  return llvm::any_of(text.directives_in(statement.end, rest[0].offset),
                      std::mem_fn(&Directive::is_conditional));
}

} // namespace spillway
