#pragma once

#include <clang/AST/ExprCXX.h>

namespace spillway {

/// The object of a call, if that is of a member which is not `const` but might as well be: it
/// changes nothing within the object, and gives out nothing by which its caller could. An
/// accessor's `operator[]` is such a one. Null for any other node.
const clang::Expr *unchanged_object(const clang::Stmt &node);

} // namespace spillway
