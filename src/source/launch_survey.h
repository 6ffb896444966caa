// Finds the launches of each kernel, and every other use of its name.
#pragma once

#include "source/ast.h"

namespace spillway {

class LaunchSurvey {
public:
  /// One pass over the user's declarations.
  LaunchSurvey(const Ast &ast, llvm::ArrayRef<clang::Decl *> declarations);

  /// Fills in the sites and the uses of one instantiation. Needs the kernel's declarations.
  void read(const clang::FunctionDecl &function, SourceKernel &kernel) const;

  struct Found;

private:
  const Ast &ast_;
  std::shared_ptr<Found> found_;
};

} // namespace spillway
