#pragma once

#include "source/accesses/accesses.h"

namespace spillway {

/// The parts of `for (counter = start; counter < bound; ...)`, with any comparison.
struct CountedFor {
  const clang::ForStmt *node = nullptr;
  const clang::BinaryOperator *test = nullptr;
  const clang::VarDecl *counter = nullptr;
  const clang::Expr *start = nullptr;

  const clang::Expr &bound() const { return *test->getRHS(); }
};

std::optional<CountedFor> counted_for(const Loop &loop);

/// What the loop leaves in its counter is read.
bool leaves_counter(const Accesses &accesses, const Loop &loop, const CountedFor &head);

} // namespace spillway
