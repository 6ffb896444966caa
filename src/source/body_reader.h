// Shared by the files that read a `Body` from Clang's AST.
#pragma once

#include "source/outline_reader.h"

#include <clang/AST/ParentMap.h>

namespace spillway {

struct BodyReading {
  const OutlineReader &reader;
  const clang::FunctionDecl &function;
  clang::ParentMap parents;
  Body body;
  std::map<const clang::Stmt *, int> step_numbers;
  std::vector<const clang::VarDecl *> variables; ///< one for each of the body's values
  Strings refusals;

  /// -1 for one that is not followed.
  int number_of(const clang::Decl *declared) const;
  void refuse(std::string_view move, std::string_view reason);
};

/// Ends a rewrite that has met something it cannot spell.
struct Unsuitable {
  std::string reason; ///< where the user could not guess it from the moves' description
};

inline void require(bool condition) {
  if (!condition) throw Unsuitable();
}

/// `doubt` is what `OtherBuilds` has found, if anything.
void require_no_doubt(const std::string &doubt);

template <typename T> T need(const std::optional<T> &value) {
  require(value.has_value());
  return *value;
}

/// Null for a statement that is no loop.
const clang::Stmt *body_of_loop(const clang::Stmt &node);
/// Looks through braces around one statement.
const clang::Stmt *only_statement(const clang::Stmt *node);

/// Fills in all of `reading.body`.
void read_body(BodyReading &reading);
void read_steps(BodyReading &reading);
void read_local_values(BodyReading &reading);
/// Fills in what the values' initialisers prove. It needs their uses.
void prove_local_values(BodyReading &reading);

std::vector<Respelling> find_divisions(BodyReading &reading);
std::vector<Respelling> find_selects(BodyReading &reading);
std::vector<Lockstep> find_locksteps(BodyReading &reading);
/// `routine` must have its promotions.
std::vector<Respelling> find_single_precision(BodyReading &reading, const Routine &routine);
std::vector<Respelling> find_fast_floats(BodyReading &reading, const Routine &routine);

/// What a new device function starts with, if it is to stand before the function that is read.
std::string helper_head(const BodyReading &reading);
/// Lets overloads and templates stand there, even within `extern "C"`.
std::string with_cpp_linkage(const BodyReading &reading, const std::string &helper);

} // namespace spillway
