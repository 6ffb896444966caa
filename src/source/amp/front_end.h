// Teaches Clang's CUDA mode C++ AMP. `restrict(amp)` is a device function, and `restrict(cpu, amp)`
// one for both sides, so Clang's overloading by side does the rest.
#pragma once

#include "source/amp/description.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>

#include <map>

namespace clang {
class CompilerInstance;
class Preprocessor;
class Sema;
class Token;
} // namespace clang

namespace spillway::amp {

/// Makes every later compile in this process that defines __SPILLWAY_AMP__ read C++ AMP.
void register_front_end();

/// What is put back last is read first.
void put_back(clang::Preprocessor &preprocessor, llvm::ArrayRef<clang::Token> tokens,
              bool expand = false);

/// A preprocessor has one watcher of its tokens, so this also shows each token to `watch`.
void add_restrict_syntax(clang::Preprocessor &preprocessor,
                         std::function<void(clang::Token &)> watch);
void register_tile_static();

/// What it returns writes the file of dependencies, if Clang has ended and left none.
std::function<void()> collect_dependencies(clang::CompilerInstance &compiler);

/// Given each token on its way to the parser, mends `void main` and a missing `template`.
void mend(clang::Preprocessor &preprocessor, clang::Token &token);

/// Gives `wmain`, whatever its parameters, the symbol that the runtime calls.
void mark_wide_main(clang::FunctionDecl &function);
/// At the end of a file that defines `wmain`, adds a `main` that any other one overrides.
void add_main_for_wide_main(clang::Sema &sema);

/// Finishes the tile_static variables in a declaration, and reports what no kernel can do.
void apply_rules(clang::Decl &declaration);

class KernelDescriber {
public:
  /// Annotates `function` if it is a kernel's entry, and reports what it cannot capture.
  void describe(clang::FunctionDecl &function);

private:
  std::map<std::string, int> uses_of_symbol_;
};

/// Of an annotated entry.
std::optional<Description> description_of(const clang::FunctionDecl &function);
/// The user's lambda or function object behind an entry.
const clang::CXXRecordDecl *function_object_of(const clang::FunctionDecl &entry);

inline clang::DiagnosticBuilder report(clang::ASTContext &context, clang::SourceLocation where,
                                       llvm::StringRef format) {
  clang::DiagnosticsEngine &engine = context.getDiagnostics();
  return engine.Report(
      where, engine.getDiagnosticIDs()->getCustomDiagID(clang::DiagnosticIDs::Error, format));
}

} // namespace spillway::amp
