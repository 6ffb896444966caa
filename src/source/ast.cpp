#include "source/ast.h"

#include "source/tokens.h"

#include <clang/AST/Attr.h>
#include <clang/AST/Stmt.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

namespace spillway {

Ast::Ast(clang::ASTContext &ast_context) : context(ast_context) {
  const clang::SourceManager &sources = context.getSourceManager();
  for (unsigned i = 0; i < sources.local_sloc_entry_size(); ++i) {
    const clang::SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(i);
    if (!entry.isFile() || clang::SrcMgr::isSystem(entry.getFile().getFileCharacteristic()))
      continue;
    const clang::SrcMgr::ContentCache &content = entry.getFile().getContentCache();
    if (!content.OrigEntry || !content.getBufferDataIfLoaded()) continue;
    const fs::path file = fs::weakly_canonical(content.OrigEntry->getName().str());
    if (is_inside(file, fs::weakly_canonical(installed_part("share")))) continue;
    paths_[&content.OrigEntry->getFileEntry()] = file;
    texts.emplace(file, *content.getBufferDataIfLoaded());
  }
}

std::optional<Span> Ast::file_span(clang::SourceLocation begin, clang::SourceLocation end) const {
  const clang::SourceManager &sources = context.getSourceManager();
  if (begin.isInvalid() || end.isInvalid()) return std::nullopt;
  const auto [id, offset] = sources.getDecomposedLoc(begin);
  const auto path = paths_.find(sources.getFileEntryForID(id));
  if (path == paths_.end() || sources.getFileID(end) != id) return std::nullopt;
  return Span{path->second, offset, sources.getFileOffset(end),
              static_cast<int>(sources.getLineNumber(id, offset))};
}

std::optional<Span> Ast::span(clang::SourceRange range) const {
  const auto characters =
      clang::Lexer::makeFileCharRange(clang::CharSourceRange::getTokenRange(range),
                                      context.getSourceManager(), context.getLangOpts());
  return file_span(characters.getBegin(), characters.getEnd());
}

std::optional<Span> Ast::token(clang::SourceLocation location) const {
  return location.isFileID() ? span(location) : std::nullopt;
}

std::optional<Span> Ast::place(clang::SourceLocation location) const {
  return token(context.getSourceManager().getExpansionLoc(location));
}

std::optional<Span> Ast::spelling(clang::SourceLocation location) const {
  const clang::SourceManager &sources = context.getSourceManager();
  while (sources.isMacroArgExpansion(location))
    location = sources.getImmediateSpellingLoc(location);
  return token(location);
}

std::optional<Span> Ast::token_after(clang::SourceLocation location,
                                     clang::tok::TokenKind kind) const {
  const auto next =
      clang::Lexer::findNextToken(location, context.getSourceManager(), context.getLangOpts());
  return next && next->is(kind) ? token(next->getLocation()) : std::nullopt;
}

std::optional<Span> Ast::start_of(const clang::Stmt &statement) const {
  const clang::SourceLocation begin = statement.getBeginLoc();
  std::optional<Span> start = place(begin);
  if (!start) return std::nullopt;
  const std::string &all = texts.at(start->file);
  if (const size_t first = line_start(all, start->begin) + indent_at(all, start->begin).size();
      all[first] == '#')
    start->begin = first;
  else if (begin.isMacroID() && !clang::Lexer::isAtStartOfMacroExpansion(
                                    begin, context.getSourceManager(), context.getLangOpts()))
    return std::nullopt;
  return start->before();
}

std::optional<Span> Ast::statement(const clang::Stmt &statement) const {
  const clang::Stmt *last = &statement;
  while (llvm::isa<clang::IfStmt, clang::ForStmt, clang::WhileStmt, clang::SwitchStmt,
                   clang::AttributedStmt>(last))
    last =
        *std::next(last->child_begin(), std::distance(last->child_begin(), last->child_end()) - 1);
  std::optional<Span> whole = start_of(statement);
  const auto end = llvm::isa<clang::CompoundStmt, clang::DeclStmt, clang::NullStmt>(last)
                       ? token(last->getEndLoc())
                       : token_after(last->getEndLoc(), clang::tok::semi);
  if (!whole || !end || end->file != whole->file) return std::nullopt;
  whole->end = end->end;
  return whole;
}

std::optional<Span> Ast::const_word(const clang::VarDecl &variable) const {
  const auto start = place(variable.getBeginLoc());
  const auto name = token(variable.getLocation());
  if (!start || !name || start->file != name->file) return std::nullopt;
  const std::string head = text({name->file, start->begin, name->begin});
  for (const std::vector<Token> words = tokenize(head); const Token &word : llvm::reverse(words)) {
    const size_t at = start->begin + word.offset;
    if (word.text == "*" || word.text == "=") break;
    if (word.text == "const")
      return Span{name->file, at, at + 5 + (head[word.offset + 5] == ' ' ? 1 : 0), name->line};
  }
  return std::nullopt;
}

std::string Ast::text(const Span &span) const {
  return texts.at(span.file).substr(span.begin, span.end - span.begin);
}

std::set<std::pair<fs::path, size_t>> Ast::branches_around(clang::SourceLocation location) const {
  const clang::SourceManager &sources = context.getSourceManager();
  std::set<std::pair<fs::path, size_t>> around;
  for (location = sources.getExpansionLoc(location); location.isValid();
       location = sources.getIncludeLoc(sources.getFileID(location))) {
    const auto here = file_span(location, location);
    if (!here) continue;
    const auto [known, is_new] = branches_.try_emplace(here->file);
    if (is_new) known->second = branches_of(texts.at(here->file));
    for (const Branch &branch : known->second)
      if (branch.holds(here->begin)) around.emplace(here->file, branch.begin);
  }
  return around;
}

bool Ast::may_be_left_out(clang::SourceLocation part, clang::SourceLocation user) const {
  return !std::ranges::includes(branches_around(user), branches_around(part));
}

const clang::FunctionDecl &written_definition(const clang::FunctionDecl &function) {
  const clang::FunctionDecl *written = function.getTemplateInstantiationPattern();
  if (written == nullptr) written = &function;
  return written->getDefinition() != nullptr ? *written->getDefinition() : *written;
}

bool is_kernel(const clang::Decl *declared) {
  const clang::FunctionDecl *function = declared->getAsFunction();
  return function != nullptr && (function->hasAttr<clang::CUDAGlobalAttr>() ||
                                 function->hasAttr<clang::DeviceKernelAttr>());
}

} // namespace spillway
