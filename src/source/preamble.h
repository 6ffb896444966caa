// Most of a parse is of the toolkit's and the system's headers. They are precompiled once, and the
// user's own files are still read at every parse, so a move may edit any of them.
#pragma once

#include "support/files.h"
#include "support/text.h"

namespace spillway {

class Ast;

/// `#include` lines for the system headers that the unit reads before any line of the user's that
/// could change what they mean.
std::string opening_includes(const Ast &ast);

/// Precompiles those, after the headers that `clang_arguments` force. Returns the arguments that
/// make a parse start from the result; none if there is none.
Strings precompile(const std::string &includes, const Strings &clang_arguments,
                   const fs::path &output);

} // namespace spillway
