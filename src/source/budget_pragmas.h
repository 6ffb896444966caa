#pragma once

#include "source/ast.h"

namespace clang {
class Preprocessor;
}

namespace spillway {

/// Those in active code. Throws InputError for one that is malformed.
std::vector<BudgetPragma> read_budget_pragmas(const Ast &ast, clang::Preprocessor &preprocessor);

} // namespace spillway
