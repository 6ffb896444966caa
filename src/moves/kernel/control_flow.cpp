#include "moves/kernel/control_flow.h"

#include "source/body_reader.h"

namespace spillway {

using namespace clang;

bool is_barrier(const Stmt &node) {
  const auto *call = dyn_cast<CallExpr>(&node);
  const auto *callee =
      call != nullptr ? dyn_cast_or_null<CXXMethodDecl>(call->getDirectCallee()) : nullptr;
  if (callee != nullptr)
    return callee->getNameAsString() == "sync" &&
           callee->getParent()->getName() == "thread_block" &&
           !any_node(call, [&](const Stmt &part) { return isa<CallExpr>(part) && &part != call; });
  return call != nullptr && call->getDirectCallee() != nullptr &&
         call->getDirectCallee()->getNameAsString() == "__syncthreads";
}

bool declares_own_block(const DeclStmt &node) {
  const auto *variable = node.isSingleDecl() ? dyn_cast<VarDecl>(node.getSingleDecl()) : nullptr;
  const auto *call = variable != nullptr && variable->hasInit()
                         ? dyn_cast<CallExpr>(variable->getInit()->IgnoreUnlessSpelledInSource())
                         : nullptr;
  return call != nullptr && call->getNumArgs() == 0 && call->getDirectCallee() != nullptr &&
         call->getDirectCallee()->getNameAsString() == "this_thread_block";
}

bool is_loop(const Stmt &node) { return body_of_loop(node) != nullptr; }

bool jumps_out(const Stmt *node, bool in_loop, bool in_switch) {
  if (node == nullptr || isa<Expr>(node)) return false;
  if (isa<ReturnStmt, ContinueStmt, BreakStmt>(node))
    return isa<ReturnStmt>(node) || (!in_loop && (isa<ContinueStmt>(node) || !in_switch));
  return llvm::any_of(node->children(), [&](const Stmt *part) {
    return jumps_out(part, in_loop || is_loop(*node), in_switch || isa<SwitchStmt>(node));
  });
}

const ReturnStmt *as_plain_return(const Stmt *node) {
  const auto *back = dyn_cast_or_null<ReturnStmt>(node);
  return back != nullptr && back->getRetValue() == nullptr && back->getReturnLoc().isFileID()
             ? back
             : nullptr;
}

const IfStmt *as_plain_branch(const Stmt &node) {
  const auto *branch = dyn_cast<IfStmt>(&node);
  return branch != nullptr && branch->getIfLoc().isFileID() && branch->getElseLoc().isFileID() &&
                 !branch->isConstexpr() && branch->getInit() == nullptr &&
                 branch->getConditionVariable() == nullptr
             ? branch
             : nullptr;
}

const ForStmt *as_plain_loop(const Stmt &node) {
  const auto *hinted = dyn_cast<AttributedStmt>(&node);
  const auto *loop = dyn_cast<ForStmt>(hinted != nullptr ? hinted->getSubStmt() : &node);
  return loop != nullptr && loop->getCond() != nullptr && loop->getInc() != nullptr &&
                 loop->getConditionVariable() == nullptr && loop->getForLoc().isFileID() &&
                 loop->getRParenLoc().isFileID() && !jumps_out(loop->getBody())
             ? loop
             : nullptr;
}

} // namespace spillway
