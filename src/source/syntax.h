// Clang's AST of a unit, which a model keeps alive for the moves that read it.
#pragma once

#include "source/body_reader.h"

#include <mutex>

namespace spillway {

struct Syntax {
  Syntax(std::shared_ptr<void> parsed, clang::ASTContext &context, Detail detail)
      : owner(std::move(parsed)), ast(context), reader(ast, detail) {}

  std::shared_ptr<void> owner;
  Ast ast;
  OutlineReader reader;
  std::map<std::string, const clang::FunctionDecl *> kernels; ///< by symbol, but for C++ AMP
  std::mutex mutex; ///< Clang fills caches even when it is only asked
};

} // namespace spillway
