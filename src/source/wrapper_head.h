#pragma once

#include "source/ast.h"
#include "source/launch_wrapper.h"

namespace spillway {

/// Whether `callee` looks like a wrapper that takes a kernel at this position: a pack follows.
bool may_be_wrapper(const clang::FunctionDecl &callee, size_t kernel_position);

/// `callee` as a function beside `kernel` can call it. Throws Refusal with what it does that rules
/// that out, as in "has a static variable".
LaunchWrapper read_wrapper(const Ast &ast, const clang::FunctionDecl &callee,
                           size_t kernel_position, const clang::FunctionDecl &kernel);

} // namespace spillway
