#pragma once

#include "source/ast.h"

#include <clang/AST/Expr.h>

namespace spillway {

/// Whether a launch wrapper may change an argument for the kernel that it takes by reference, as
/// one does that allocates a global buffer on first use. A launcher copies the arguments before
/// that.
bool may_change_arguments(const Ast &ast, const clang::CallExpr &call);

} // namespace spillway
