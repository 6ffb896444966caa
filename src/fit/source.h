// Compiles and parses a unit for a fit, so that no budget that the compiler reads goes unseen.
#pragma once

#include "fit/fit.h"
#include "source/tokens.h"

namespace spillway {

/// Throws InputError for a budget in a file that the parser does not reach.
Compiled compile_for_fit(const Unit &unit, const Target &target, const FitOptions &options);

/// The tokens of each `#pragma spillway` line, active or not. They refer to `text`.
std::vector<std::vector<Token>> budget_directives(const std::string &text);

} // namespace spillway
