#include "source/unchanged_object.h"

#include "source/outline_reader.h"

namespace spillway {
namespace {

using namespace clang;

bool can_only_read(const ImplicitCastExpr &conversion) {
  const QualType type = conversion.getType();
  if (conversion.isGLValue()) return type.isConstQualified();
  return conversion.getCastKind() == CK_LValueToRValue ||
         (type->isPointerType() && type->getPointeeType().isConstQualified());
}

/// Follows what could change `*this`: the names of its parts, and pointers to them.
class Escapes {
public:
  bool any_in(const Stmt *body) {
    return any_node(body, [&](const Stmt &node) { return lets_out(node); });
  }

private:
  bool is_local_pointer(const Expr &expression) const {
    const auto *name = dyn_cast<DeclRefExpr>(expression.IgnoreParens());
    return name != nullptr && locals_.contains(name->getDecl());
  }

  /// It hands on what its operand reaches, or reads a number there.
  static bool is_transparent(const Stmt &node) {
    if (const auto *member = dyn_cast<MemberExpr>(&node))
      return isa<FieldDecl>(member->getMemberDecl());
    if (const auto *sum = dyn_cast<BinaryOperator>(&node)) return sum->isAdditiveOp();
    return isa<ParenExpr, ImplicitCastExpr, ArraySubscriptExpr>(node);
  }

  bool reaches(const Stmt *node) const {
    const auto *expression = dyn_cast_or_null<Expr>(node);
    if (expression == nullptr) return false;
    if (isa<CXXThisExpr>(node) || is_local_pointer(*expression)) return true;
    if (!is_transparent(*node)) return false;
    if (const auto *conversion = dyn_cast<ImplicitCastExpr>(node);
        conversion != nullptr && !is_local_pointer(*conversion->getSubExpr()) &&
        can_only_read(*conversion))
      return false;
    return llvm::any_of(node->children(), [&](const Stmt *part) { return reaches(part); });
  }

  bool lets_out(const Stmt &node) {
    const auto *declaration = dyn_cast<DeclStmt>(&node);
    const auto *variable = declaration != nullptr && declaration->isSingleDecl()
                               ? dyn_cast<VarDecl>(declaration->getSingleDecl())
                               : nullptr;
    if (variable != nullptr && variable->hasLocalStorage() &&
        variable->getType()->isPointerType() && reaches(variable->getInit())) {
      locals_.insert(variable);
      return false;
    }
    return llvm::any_of(node.children(), [&](const Stmt *part) { return reaches(part); }) &&
           !is_transparent(node);
  }

  std::set<const Decl *> locals_;
};

} // namespace

const Expr *unchanged_object(const Stmt &node) {
  const auto *call = dyn_cast<CallExpr>(&node);
  const auto *method =
      call != nullptr ? dyn_cast_or_null<CXXMethodDecl>(call->getDirectCallee()) : nullptr;
  if (method == nullptr || !method->isImplicitObjectMemberFunction() || method->isConst() ||
      method->isVirtual() || method->isDefaulted() || !method->hasBody() ||
      method->getParent()->isLambda() || // it names its captures without `this`
      Escapes().any_in(method->getBody()))
    return nullptr;
  const auto *member = dyn_cast<CXXMemberCallExpr>(call);
  const Expr *object = member != nullptr ? member->getImplicitObjectArgument() : call->getArg(0);
  return object->isGLValue() ? object->IgnoreParenImpCasts() : nullptr;
}

} // namespace spillway
