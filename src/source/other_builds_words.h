// What the parts of OtherBuilds all ask of a word or a declaration.
#pragma once

#include "support/text.h"

#include <clang/AST/Decl.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return contains(words, word);
}

inline bool is_word(std::string_view token) {
  return !token.empty() && (llvm::isAlpha(token[0]) || token[0] == '_');
}

inline bool is_qualifier(std::string_view word) {
  return is_one_of(word, {"const", "restrict", "__restrict", "__restrict__", "__global", "global"});
}

inline bool is_named_constant(const clang::NamedDecl &declared) {
  const auto *variable = dyn_cast<clang::VarDecl>(&declared);
  return isa<clang::EnumConstantDecl>(declared) ||
         (variable != nullptr && !isa<clang::ParmVarDecl>(variable) && variable->hasInit() &&
          variable->getType().isConstQualified() && variable->getType()->isArithmeticType());
}

} // namespace spillway
