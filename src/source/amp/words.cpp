#include "source/amp/words.h"

#include <clang/Lex/Lexer.h>

namespace spillway::amp {

using namespace clang;

Words::Words(StringRef text, const LangOptions &language) {
  Lexer lexer({}, language, text.begin(), text.begin(), text.end());
  for (Token token; lexer.LexFromRawLexer(token), token.isNot(tok::eof);) {
    const size_t at = lexer.getCurrentBufferOffset() - token.getLength();
    all_.push_back({token.getKind(), at, text.substr(at, token.getLength())});
  }
}

size_t Words::find(size_t offset) const {
  return std::ranges::lower_bound(all_, offset, {}, &Word::at) - all_.begin();
}

size_t Words::closing(size_t open) const {
  if ((*this)[open] == "<") return closing_angle(open);
  int depth = 0;
  for (size_t i = open; i < size(); ++i) {
    depth += static_cast<int>(all_[i].is_one_of({"(", "[", "{"})) -
             static_cast<int>(all_[i].is_one_of({")", "]", "}"}));
    if (depth <= 0) return i;
  }
  return open;
}

/// Only the parser knows a template from a comparison. This goes by what follows.
size_t Words::closing_angle(size_t open) const {
  int depth = 1;
  for (size_t i = open + 1; i < size() && !all_[i].is_one_of({";", ")", "&&", "||"}); ++i) {
    if (all_[i] == "(") i = closing(i);
    if (all_[i] == "<") ++depth;
    if (all_[i].is_one_of({">", ">>", ">>>"})) depth -= static_cast<int>(all_[i].text.size());
    if (depth <= 0) return (*this)[i + 1].is_one_of({"(", "{", "::"}) ? i : open;
  }
  return open;
}

} // namespace spillway::amp
