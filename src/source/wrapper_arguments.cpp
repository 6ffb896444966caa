#include "source/wrapper_arguments.h"

#include "source/effects.h"
#include "source/outline_reader.h"

#include <clang/AST/ExprCXX.h>

namespace spillway {
namespace {

using namespace clang;

const VarDecl *local_in(const Expr &object) {
  const DeclRefExpr *name = whole_of(object);
  return name != nullptr && is_threads_own(name->getDecl()) &&
                 !name->refersToEnclosingVariableOrCapture()
             ? cast<VarDecl>(name->getDecl())
             : nullptr;
}

/// It calls the user's code, or assigns to more than its own variables.
bool may_store(const Ast &ast, const FunctionDecl &function) {
  return any_node(function.getBody(), [&](const Stmt &node) {
    if (const Expr *target = changed_by(node)) return local_in(*target) == nullptr;
    const FunctionDecl *callee = nullptr;
    if (const auto *construction = dyn_cast<CXXConstructExpr>(&node))
      callee = construction->getConstructor();
    if (const auto *call = dyn_cast<CallExpr>(&node);
        call != nullptr && !isa<CUDAKernelCallExpr>(call)) {
      callee = call->getDirectCallee();
      const auto is_address = [](const Expr *argument) {
        const auto *unary = dyn_cast<UnaryOperator>(argument->IgnoreParenCasts());
        return unary != nullptr && unary->getOpcode() == UO_AddrOf &&
               local_in(*unary->getSubExpr()) == nullptr;
      };
      if (callee == nullptr || llvm::any_of(call->arguments(), is_address)) return true;
    }
    return callee != nullptr && !callee->isTrivial() && ast.place(callee->getLocation());
  });
}

/// Code outside its function may reach it: by its address, a reference, or a lambda that sets it.
bool is_shared(const Ast &ast, const VarDecl &variable, std::span<const Expr *const> inputs) {
  const auto is_it = [&](const Expr *part) {
    const DeclRefExpr *name = part != nullptr && part->isGLValue() ? whole_of(*part) : nullptr;
    return name != nullptr && name->getDecl() == &variable;
  };
  const auto *function = dyn_cast<FunctionDecl>(variable.getDeclContext());
  if (function == nullptr || llvm::any_of(inputs, is_it)) return true;
  std::set<const Expr *> forgotten; // the runtime keeps no address, such as `cudaMalloc`'s
  each_node(function->getBody(), [&](const Stmt &node) {
    const auto *call = dyn_cast<CallExpr>(&node);
    const FunctionDecl *callee = call != nullptr ? call->getDirectCallee() : nullptr;
    if (callee != nullptr && !ast.place(callee->getLocation()) &&
        !match("^(cu|hip)", callee->getNameAsString()).empty())
      for (const Expr *argument : call->arguments()) forgotten.insert(argument->IgnoreParenCasts());
  });
  return any_node(function->getBody(), [&](const Stmt &node) {
    if (const auto *unary = dyn_cast<UnaryOperator>(&node))
      return unary->getOpcode() == UO_AddrOf && is_it(unary->getSubExpr()) &&
             !forgotten.contains(unary);
    if (const auto *statement = dyn_cast<DeclStmt>(&node))
      return llvm::any_of(statement->decls(), [&](const Decl *one) {
        return isa<VarDecl>(one) && is_it(cast<VarDecl>(one)->getInit());
      });
    const auto *lambda = dyn_cast<LambdaExpr>(&node);
    return lambda != nullptr && llvm::any_of(lambda->capture_inits(), is_it) &&
           any_node(lambda->getBody(), [&](const Stmt &part) {
             const auto *unary = dyn_cast<UnaryOperator>(&part);
             return is_it(unary != nullptr && unary->getOpcode() == UO_AddrOf ? unary->getSubExpr()
                                                                              : changed_by(part));
           });
  });
}

} // namespace

bool may_change_arguments(const Ast &ast, const CallExpr &call) {
  const FunctionDecl &wrapper = *call.getDirectCallee();
  const std::span<const Expr *const> all(call.getArgs(), call.getNumArgs());
  const size_t first = written_definition(wrapper).getNumParams() - 1;
  const auto is_exposed = [&](const Expr *argument) {
    if (!argument->isGLValue() || isa<MaterializeTemporaryExpr>(argument)) return false;
    argument = argument->IgnoreParenImpCasts();
    if (isa<StringLiteral>(argument)) return false;
    const VarDecl *named = variable_named(argument);
    if (named != nullptr && named->getType().isConstQualified()) return false;
    const VarDecl *local = local_in(*argument);
    return local == nullptr || is_shared(ast, *local, all.first(first));
  };
  return llvm::any_of(all.subspan(first), is_exposed) &&
         (!wrapper.hasBody() || may_store(ast, wrapper));
}

} // namespace spillway
