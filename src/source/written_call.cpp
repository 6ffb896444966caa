#include "source/written_call.h"

#include "support/error.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

namespace spillway {
namespace {

using namespace clang;

/// The parameters of macros that a token has passed through, and the macro whose body has it.
std::vector<SourceLocation> route_of(const SourceManager &sources, SourceLocation location) {
  std::vector<SourceLocation> route;
  for (; location.isMacroID(); location = sources.getImmediateSpellingLoc(location))
    route.push_back(sources.getImmediateExpansionRange(location).getBegin());
  return route;
}

} // namespace

std::optional<Span> written_token(const Ast &ast, SourceLocation location) {
  return ast.token(ast.context.getSourceManager().getSpellingLoc(location));
}

WrittenCall::WrittenCall(const Ast &ast, SourceRange range,
                         std::initializer_list<SourceLocation> inner)
    : ast_(ast), last_(range.getEnd()) {
  const SourceManager &sources = ast.context.getSourceManager();
  const auto first = written_token(ast, range.getBegin());
  const auto last = written_token(ast, last_);
  const auto goes_along = [&, route = route_of(sources, last_)](SourceLocation location) {
    return route_of(sources, location) == route;
  };
  if (!first || !last || first->file != last->file || !goes_along(range.getBegin()) ||
      !llvm::all_of(inner, goes_along))
    throw Refusal("is put together by a macro");
  whole = {first->file, first->begin, last->end, first->line};
  if (last_.isMacroID())
    setting = ast.spelling(last_) ? LaunchSite::in_macro_argument : LaunchSite::in_macro_body;
}

std::optional<Span> WrittenCall::token(SourceLocation location) const {
  const auto span = written_token(ast_, location);
  return span && whole.holds(*span) ? span : std::nullopt;
}

std::optional<Span> WrittenCall::edge(SourceLocation location, bool is_end) const {
  const SourceManager &sources = ast_.context.getSourceManager();
  if (location.isFileID()) return token(location);
  const CharSourceRange use = sources.getImmediateExpansionRange(location);
  if (auto outer = edge(is_end ? use.getEnd() : use.getBegin(), is_end)) return outer;
  return edge(sources.getImmediateSpellingLoc(location), is_end);
}

std::optional<Span> WrittenCall::part(SourceRange range) const {
  const auto first = edge(range.getBegin(), false);
  const auto last = edge(range.getEnd(), true);
  if (!first || !last || last->end <= first->begin) return std::nullopt;
  return Span{whole.file, first->begin, last->end, first->line};
}

std::optional<Span> WrittenCall::marks_at(size_t offset, std::string_view marks) const {
  const std::string rest = ast_.text({whole.file, offset, whole.end});
  std::string seen;
  for (const spillway::Token &token : tokenize(rest)) {
    seen += token.text;
    if (seen == marks)
      return Span{whole.file, offset, offset + token.offset + token.text.size(), whole.line};
  }
  return std::nullopt;
}

bool WrittenCall::has_only(size_t begin, size_t end, std::string_view marks) const {
  if (end < begin) return false;
  const std::string between = ast_.text({whole.file, begin, end});
  std::string seen;
  for (const spillway::Token &token : tokenize(between)) seen += token.text;
  return seen == marks;
}

std::optional<Span> WrittenCall::semicolon() const {
  const SourceManager &sources = ast_.context.getSourceManager();
  const auto next =
      Lexer::findNextToken(sources.getSpellingLoc(last_), sources, ast_.context.getLangOpts());
  if (!next || next->isNot(tok::semi) ||
      (setting == LaunchSite::in_macro_body && next->isAtStartOfLine()))
    return std::nullopt;
  return ast_.token(next->getLocation());
}

} // namespace spillway
