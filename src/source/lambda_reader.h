#pragma once

#include "source/kernel_lambda.h"
#include "source/outline_reader.h"

namespace spillway {

/// The user's lambda among a kernel's template arguments, or null. `kernel` has its head read.
/// `outline` is null where no routine is wanted.
std::shared_ptr<const KernelLambda> read_kernel_lambda(const Ast &ast,
                                                       const clang::FunctionDecl &function,
                                                       const SourceKernel &kernel,
                                                       OutlineReader *outline);

/// It is a lambda's, and marked `__device__` alone in every build.
bool is_device_lambda(const Ast &ast, const clang::FunctionDecl &call);

/// The start of the declaration at namespace scope that a lambda is written in.
std::optional<Span> start_around(const Ast &ast, const clang::FunctionDecl &call);

} // namespace spillway
