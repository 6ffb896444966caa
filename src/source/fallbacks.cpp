// Slow code that its author knows of: the general way, beside a faster one for special values.
#include "source/outline_reader.h"

#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

namespace spillway {
namespace {

using namespace clang;

constexpr int deepest_variable = 4;

/// Whether a node passes `test`, in an expression or in what its variables were set to.
template <typename Test> bool any_source(const Expr *expression, Test test, int depth = 0) {
  return any_node(expression, [&](const Stmt &node) {
    const VarDecl *variable = isa<DeclRefExpr>(node) ? variable_named(cast<Expr>(&node)) : nullptr;
    return test(node) ||
           (variable != nullptr && depth < deepest_variable && !isa<ParmVarDecl>(variable) &&
            any_source(variable->getInit(), test, depth + 1));
  });
}

const VarDecl *first_variable(const Expr &expression) {
  const VarDecl *found = nullptr;
  each_node(&expression, [&](const Stmt &node) {
    if (found == nullptr && isa<DeclRefExpr>(node)) found = variable_named(cast<Expr>(&node));
  });
  return found;
}

/// `d == 2`, `d & (d - 1)` or `__popc(d)`, or a name such as `is_pow2`.
bool tests_for_cheap_divisor(const OutlineReader &reader, const Stmt &node,
                             const VarDecl &divisor) {
  const auto is_divisor = [&](const Expr *side) { return first_variable(*side) == &divisor; };
  if (const auto *binary = dyn_cast<BinaryOperator>(&node))
    return is_divisor(binary->getLHS()) &&
           (binary->isEqualityOp() ? reader.constant(binary->getRHS()).value_or(0) != 0
                                   : binary->getOpcode() == BO_And && is_divisor(binary->getRHS()));
  const auto *member = dyn_cast<MemberExpr>(&node);
  const auto *name = dyn_cast<DeclRefExpr>(&node);
  const NamedDecl *named = member != nullptr ? member->getMemberDecl()
                           : name != nullptr ? name->getDecl()
                                             : nullptr;
  return named != nullptr &&
         !match("pow(er)?_?(of_?)?(2|two)|popc", lower_case(named->getNameAsString())).empty();
}

bool divides_cheaply(const OutlineReader &reader, const Stmt &node) {
  const auto *binary = dyn_cast<BinaryOperator>(&node);
  if (binary == nullptr) return false;
  return contains(std::array{BO_Div, BO_Rem, BO_DivAssign, BO_RemAssign}, binary->getOpcode())
             ? reader.constant(binary->getRHS()).has_value()
             : contains(std::array{BO_Shr, BO_And, BO_ShrAssign, BO_AndAssign},
                        binary->getOpcode());
}

const Expr *condition_of(const Stmt &node) {
  if (const auto *branch = dyn_cast<IfStmt>(&node)) return branch->getCond();
  if (const auto *branch = dyn_cast<SwitchStmt>(&node)) return branch->getCond();
  return isa<ConditionalOperator>(node) ? cast<ConditionalOperator>(node).getCond() : nullptr;
}

} // namespace

bool falls_back_from_constant(const OutlineReader &reader, const Expr *expression) {
  return any_source(expression, [&](const Stmt &node) {
    const auto *choice = dyn_cast<ConditionalOperator>(&node);
    const auto taken = choice != nullptr ? reader.constant(choice->getCond()) : std::nullopt;
    return taken && !reader.constant(choice) &&
           reader.constant(*taken != 0 ? choice->getFalseExpr() : choice->getTrueExpr()) &&
           any_source(choice->getCond(),
                      [](const Stmt &part) { return isa<SubstNonTypeTemplateParmExpr>(part); });
  });
}

bool follows_faster_way(const OutlineReader &reader, const BinaryOperator &division) {
  const VarDecl *divisor = first_variable(*division.getRHS());
  const auto *function = divisor != nullptr
                             ? dyn_cast_or_null<FunctionDecl>(divisor->getParentFunctionOrMethod())
                             : nullptr;
  if (function == nullptr) return false;
  const auto holds_division = [&](const Stmt *part) {
    return any_node(part, [&](const Stmt &one) { return &one == &division; });
  };
  bool passed = false;
  return any_node(function->getBody(), [&](const Stmt &node) {
    passed |= &node == &division;
    const Expr *condition = passed ? nullptr : condition_of(node);
    if (condition == nullptr) return false;
    const bool tests = isa<SwitchStmt>(node)
                           ? first_variable(*condition) == divisor
                           : any_source(condition, [&](const Stmt &part) {
                               return tests_for_cheap_divisor(reader, part, *divisor);
                             });
    return tests && llvm::any_of(node.children(), [&](const Stmt *arm) {
             return arm != condition && (isa<SwitchStmt>(node) || !holds_division(arm)) &&
                    any_node(arm,
                             [&](const Stmt &part) { return divides_cheaply(reader, part); }) &&
                    (holds_division(&node) || any_node(arm, [](const Stmt &part) {
                       return isa<ReturnStmt, ContinueStmt>(part);
                     }));
           });
  });
}

} // namespace spillway
