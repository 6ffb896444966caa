// Shows that a wrapper passes the grid, the block and the arguments on unchanged. It reads tokens,
// so that what it finds holds in every branch of every `#if`.
#pragma once

#include "source/ast.h"
#include "source/launch_wrapper.h"

namespace spillway {

/// Fills in the inputs and members that are the grid, the block and the shared bytes. Throws
/// Refusal with what the wrapper does, as in "changes or tests its grid or its block".
void read_wrapper_body(const Ast &ast, const clang::FunctionDecl &definition,
                       LaunchWrapper &wrapper);

} // namespace spillway
