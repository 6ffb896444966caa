#include "source/ast.h"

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

std::string Ast::text(const Span &span) const {
  return texts.at(span.file).substr(span.begin, span.end - span.begin);
}

const clang::FunctionDecl &written_definition(const clang::FunctionDecl &function) {
  const clang::FunctionDecl *written = function.getTemplateInstantiationPattern();
  if (written == nullptr) written = &function;
  return written->getDefinition() != nullptr ? *written->getDefinition() : *written;
}

} // namespace spillway
