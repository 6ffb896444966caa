// An `#if` in a function gives other builds other code. A move may still rest on this build's, if
// the patch can repeat the test around its special kernel, and has nothing to edit within the
// `#if`.
#pragma once

#include "source/ast.h"

namespace spillway {

struct BranchTests {
  /// Conditions that hold, just after the kernel, in the builds that take the same branches.
  std::set<std::string> conditions;
  std::vector<Span> groups; ///< each from its `#if` to its `#endif`
  Strings variables;        ///< that those declare

  /// Adds those of a function. False if they cannot be repeated, or hold parts of statements.
  bool add(const Ast &ast, const clang::FunctionDecl &function, const clang::FunctionDecl &kernel);
};

} // namespace spillway
