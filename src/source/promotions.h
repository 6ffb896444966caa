// Float arithmetic that is carried out in double.
#pragma once

#include "source/outline_reader.h"

namespace spillway {

std::vector<Promotion> find_promotions(const OutlineReader &reader, const clang::Stmt &node,
                                       Extent statement);
/// For what a function returns, where its type is deduced from that.
std::optional<Promotion> promotion_of_result(const OutlineReader &reader, const clang::Expr &result,
                                             Extent statement);

} // namespace spillway
