// Shared by the files that read a `Body` from Clang's AST.
#pragma once

#include "source/outline_reader.h"

#include <clang/AST/ParentMap.h>

namespace spillway {

class Accesses;

struct BodyReading {
  const OutlineReader &reader;
  const clang::FunctionDecl &function;
  clang::ParentMap parents;
  Body body;
  std::map<const clang::Stmt *, int> statement_numbers;
  std::vector<const clang::VarDecl *> variables;    ///< one for each of the body's values
  mutable std::shared_ptr<const Accesses> accesses; ///< of a kernel, once a move has asked

  /// -1 for one that is not followed.
  int number_of(const clang::Decl *declared) const;
};

/// Null for a statement that is no loop.
const clang::Stmt *body_of_loop(const clang::Stmt &node);
/// Looks through braces around one statement.
const clang::Stmt *only_statement(const clang::Stmt *node);

/// Fills in all of `reading.body`.
void read_body(BodyReading &reading);
void read_statements(BodyReading &reading);
void read_local_values(BodyReading &reading);
/// Fills in what the values' initialisers prove. It needs their uses.
void prove_local_values(BodyReading &reading);

} // namespace spillway
