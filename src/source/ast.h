// Shared by the files that read Clang's AST: those of this folder, and moves/kernel.
#pragma once

#include "source/tokens.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Decl.h>

#include <set>

namespace spillway {

class OtherBuilds;

/// Turns Clang's locations into spans of the user's files.
class Ast {
public:
  explicit Ast(clang::ASTContext &ast_context);

  /// The text of a range of tokens. A macro counts if the range takes in its whole expansion.
  std::optional<Span> span(clang::SourceRange range) const;
  /// A token that is written out at this very place, in no macro and in no macro's argument.
  std::optional<Span> token(clang::SourceLocation location) const;
  /// The place in a file that a location was expanded at.
  std::optional<Span> place(clang::SourceLocation location) const;
  /// A token, also as a macro's argument: that is written out once, however often it is expanded.
  std::optional<Span> spelling(clang::SourceLocation location) const;
  /// The next token, if it is of this kind.
  std::optional<Span> token_after(clang::SourceLocation location, clang::tok::TokenKind kind) const;
  /// Before its `#pragma`, if it has one. Nothing for a statement in the middle of a macro.
  std::optional<Span> start_of(const clang::Stmt &statement) const;
  /// From there to its last brace or semicolon.
  std::optional<Span> statement(const clang::Stmt &statement) const;
  /// The last `const` before a variable's name, unless a `*` follows that.
  std::optional<Span> const_word(const clang::VarDecl &variable) const;
  std::string text(const Span &span) const;
  /// Whether an `#if` may leave `part` out of a build that has `user`.
  bool may_be_left_out(clang::SourceLocation part, clang::SourceLocation user) const;
  const OtherBuilds &other_builds() const;
  /// Those of the unit, without any that a precompiled header holds.
  auto own_declarations() const { return context.getTranslationUnitDecl()->noload_decls(); }

  clang::ASTContext &context;
  FileTexts texts;

private:
  std::optional<Span> file_span(clang::SourceLocation begin, clang::SourceLocation end) const;
  std::set<std::pair<fs::path, size_t>> branches_around(clang::SourceLocation location) const;

  llvm::DenseMap<const clang::FileEntry *, fs::path> paths_;
  mutable std::map<fs::path, std::vector<Branch>> branches_;
  mutable std::shared_ptr<const OtherBuilds> other_builds_;
};

/// The definition that a function's text comes from: for an instantiation, the template's.
const clang::FunctionDecl &written_definition(const clang::FunctionDecl &function);

/// From the first specifier to the end of the name.
std::optional<Span> read_head(const Ast &ast, const clang::FunctionDecl &function);

/// Fills in the parameters, the declarations and what the head allows.
void read_kernel_head(const Ast &ast, const clang::FunctionDecl &function, SourceKernel &kernel);

/// Fills in the launch sizes and the local variables, and takes back what the body
/// does not allow.
void read_kernel_body(const Ast &ast, const clang::FunctionDecl &function, SourceKernel &kernel);

/// A C++ AMP kernel with its symbol, its name and its body, and the `operator()` that it runs.
struct AmpKernel {
  SourceKernel kernel;
  const clang::FunctionDecl *function;
};
std::vector<AmpKernel> find_amp_kernels(const Ast &ast);

/// Whether another instantiation, macro or `#if` may make another type of this one, as `user` sees
/// it. What a pointer points to does not count.
bool is_open_type(const Ast &ast, clang::TypeLoc type, clang::SourceLocation user);

/// It is a class with its own copy constructor or destructor, in this build or another.
bool copying_may_run_code(const Ast &ast, clang::QualType type);

/// A kernel, or a template of kernels.
bool is_kernel(const clang::Decl *declared);

} // namespace spillway
