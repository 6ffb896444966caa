#pragma once

#include "source/ast.h"

namespace clang {
class CUDAKernelCallExpr;
class CallExpr;
class DeclRefExpr;
} // namespace clang

namespace spillway {

/// `k<<<grid, block>>>(...)`, where `kernel` is the `k`.
LaunchSite read_launch_site(const Ast &ast, const clang::CUDAKernelCallExpr &call,
                            const clang::DeclRefExpr &kernel);

/// `wrapper(k, grid, block, ...)`, where `kernel` is in the argument at `position`.
LaunchSite read_wrapped_site(const Ast &ast, const clang::CallExpr &call,
                             const clang::DeclRefExpr &kernel, size_t position);

} // namespace spillway
