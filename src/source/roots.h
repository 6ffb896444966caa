// The variable that an expression starts from, through subscripts, members and accessors.
#pragma once

#include "source/outline_reader.h"

namespace spillway {

/// The object in `v[i]`, `m(i, j)`, `v.at(i)` or `v.data()`; null for any other call or node.
const clang::Expr *object_accessed_by(const clang::Expr &expression);

/// The parts of an access, from the whole expression to the one that it starts from.
std::vector<const clang::Expr *> path_of(const clang::Expr &access);

/// For a pointer that is passed on, what it points to.
Root root_of_argument(const OutlineReader &reader, const clang::Expr &argument);

/// Without parentheses, implicit casts and the stand-ins that Clang makes for a property's parts.
const clang::Expr *as_written(const clang::Expr *expression);

} // namespace spillway
