// Under an `#if`, a typedef, a `using`, a namespace's alias or a specialisation may send a call to
// another function, though the call and the function read the same in every build.
#pragma once

#include "source/ast.h"

namespace spillway {

/// Whether one names the function, its class or a namespace around it, and some build of `user`
/// lacks it.
bool may_be_rebound(const Ast &ast, const clang::FunctionDecl &function, const Span &user);

/// A macro in `span` that another build defines as another formula in its arguments, another
/// operator or another cast. Empty if there is none. Those that only pick a function such as
/// `sqrtf` do not count.
std::string varying_formula(const Ast &ast, const Span &span);

} // namespace spillway
