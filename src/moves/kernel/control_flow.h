// The forms of statements that a move can take apart. A plain one is written out, in no macro.
#pragma once

#include <clang/AST/Stmt.h>

namespace spillway {

bool is_barrier(const clang::Stmt &node);
/// `block = this_thread_block();`
bool declares_own_block(const clang::DeclStmt &node);
bool is_loop(const clang::Stmt &node);
/// Whether a `return`, or a `break` or a `continue` of an enclosing loop, lies within it.
bool jumps_out(const clang::Stmt *node, bool in_loop = false, bool in_switch = false);

/// A `return` of nothing. `return f(x);` is legal too.
const clang::ReturnStmt *as_plain_return(const clang::Stmt *node);
/// An `if` that declares nothing, and is decided at run time.
const clang::IfStmt *as_plain_branch(const clang::Stmt &node);
/// A `for` with a test and a step, that nothing jumps out of. It may have a pragma.
const clang::ForStmt *as_plain_loop(const clang::Stmt &node);

} // namespace spillway
