// Shared by the moves that read Clang's AST.
#pragma once

#include "moves/statements.h"
#include "source/body_reader.h"
#include "support/require.h"

namespace spillway {

/// A function of the kernel's, in one instantiation.
struct ParsedFunction {
  const Dialect &dialect;
  const Routine &routine;
  const BodyReading &reading;
  const Ast &ast;
  const clang::FunctionDecl &declaration;
  Proposals &notes; ///< takes the refusals

  /// What a new device function starts with, if it is to stand before this one.
  std::string helper_head() const;
  /// Lets overloads and templates stand there, even within `extern "C"`.
  std::string with_cpp_linkage(const std::string &helper) const;
};

/// Calls `visit` on a routine of the model, once for each instantiation.
void each_instantiation(const SourceModel &model, const Routine &routine, const Dialect &dialect,
                        Proposals &notes, const std::function<void(const ParsedFunction &)> &visit);

/// Another way to write a part of a function. Those with one anchor and one way are one step.
struct Rewrite {
  std::optional<Span> anchor; ///< the kernel, if there is none
  int way = 0;
  std::string description;
  Span place; ///< for the report
  Edits edits;
  Strings helpers; ///< functions to define before the one that is edited

  bool operator==(const Rewrite &) const = default;
};

using FindRewrites = std::vector<Rewrite> (*)(const ParsedFunction &);

/// How the steps of one move go together.
enum class Ways {
  add_up,  ///< all are tried together, and each alone
  compete, ///< at one anchor they are alternatives
};

/// A rewrite of a template must suit each of its instantiations.
Proposals propose_rewrites(const Move &move, FindRewrites find, const Evidence &evidence,
                           Ways ways = Ways::add_up, MoveClass move_class = MoveClass::exact);
/// Finds the rewrites again, in what the program has become.
void apply_rewrites(FindRewrites find, Draft &draft, Steps steps);

/// Whether a variable of this name, or that very one, is declared within `scope`.
bool declares(const clang::Stmt &scope, llvm::StringRef name, const clang::Decl *only = nullptr);

// Each throws Refusal.
/// `doubt` is what `OtherBuilds` has found, if anything.
void require_no_doubt(const std::string &doubt);
Span written_out(const std::optional<Span> &span);

} // namespace spillway
