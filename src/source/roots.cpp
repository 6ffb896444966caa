#include "source/roots.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

namespace spillway {
namespace {

using namespace clang;

/// One step from a part of an object towards its variable. `indirect` is set on passing a pointer.
const Expr *step_to_base(const Expr *part, bool &indirect) {
  const auto through = [&](const Expr *pointer) {
    indirect |=
        pointer->IgnoreParenImpCasts()->getType()->isPointerType() &&
        !isa<UnaryOperator, BinaryOperator, ExplicitCastExpr>(pointer->IgnoreParenImpCasts());
    return pointer;
  };
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(part))
    return through(subscript->getBase());
  if (const auto *member = dyn_cast<MemberExpr>(part)) return through(member->getBase());
  if (const auto *lanes = dyn_cast<ExtVectorElementExpr>(part)) return through(lanes->getBase());
  if (const auto *conversion = dyn_cast<ExplicitCastExpr>(part))
    return through(conversion->getSubExpr());
  if (const auto *unary = dyn_cast<UnaryOperator>(part);
      unary != nullptr && (unary->getOpcode() == UO_Deref || unary->getOpcode() == UO_AddrOf ||
                           unary->isIncrementDecrementOp()))
    return unary->getOpcode() == UO_AddrOf ? unary->getSubExpr() : through(unary->getSubExpr());
  if (const auto *sum = dyn_cast<BinaryOperator>(part);
      sum != nullptr && sum->isAdditiveOp() && sum->getType()->isPointerType())
    return through(sum->getLHS()->getType()->isPointerType() ? sum->getLHS() : sum->getRHS());
  if (const auto *call = dyn_cast<CXXOperatorCallExpr>(part);
      call != nullptr && call->getOperator() == OO_Subscript)
    return call->getArg(0);
  if (const auto *copy = dyn_cast<CXXConstructExpr>(part);
      copy != nullptr && copy->getNumArgs() == 1)
    return copy->getArg(0);
  return nullptr;
}

template <typename Test> bool any_field(QualType type, Test test) {
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition() || record->isInvalidDecl()) return false;
  return llvm::any_of(record->fields(),
                      [&](const FieldDecl *one) {
                        return test(one->getType()) || any_field(one->getType(), test);
                      }) ||
         llvm::any_of(record->bases(), [&](const CXXBaseSpecifier &base) {
           return any_field(base.getType(), test);
         });
}

/// Whether what an accessor gives lies within its object, as for `std::array` and not for a view.
bool holds_elements(QualType object, QualType result) {
  const Type *element = (result->isPointerType() ? result->getPointeeType() : result)
                            ->getBaseElementTypeUnsafe()
                            ->getCanonicalTypeUnqualified()
                            .getTypePtr();
  const auto is_element = [&](QualType field) {
    return field->getBaseElementTypeUnsafe()->getCanonicalTypeUnqualified().getTypePtr() == element;
  };
  const auto points = [](QualType field) {
    return field->isPointerType() || field->isReferenceType();
  };
  const auto may_point_to_element = [&](QualType field) {
    return points(field) &&
           (is_element(field->getPointeeType()) || field->getPointeeType()->isVoidType() ||
            field->getPointeeType()->isCharType());
  };
  if (any_field(object, may_point_to_element)) return false;
  return any_field(object, points)
             ? any_field(object,
                         [&](QualType field) { return field->isArrayType() && is_element(field); })
             : any_field(object, is_element);
}

/// As `step_to_base`, and also through accessors and properties. That is a guess, which serves to
/// name things and proves nothing.
const Expr *step_through_classes(const Expr *part, bool &indirect) {
  if (const auto *property = dyn_cast<MSPropertyRefExpr>(part)) return property->getBaseExpr();
  if (const Expr *object = object_accessed_by(*part)) {
    const QualType type = object->getType();
    indirect |= type->isPointerType() || !holds_elements(type, part->getType());
    return object;
  }
  bool through_pointer = false;
  const Expr *next = step_to_base(part, through_pointer);
  indirect |= through_pointer && object_accessed_by(*as_written(next)) == nullptr;
  return next;
}

/// `float *row = table[i];` and `auto &cell = grid[i];` stand for what they were made from.
const Expr *alias_of(const VarDecl &variable) {
  const bool points = variable.getType()->isPointerType() || variable.getType()->isReferenceType();
  return points && variable.isLocalVarDecl() && variable.hasInit() &&
                 base_of(*variable.getInit()).first != &variable
             ? variable.getInit()
             : nullptr;
}

bool only_copies_memory(const OutlineReader &reader, const VarDecl &variable) {
  const auto *made = dyn_cast_or_null<CXXConstructExpr>(variable.getInit());
  const Expr *from = made != nullptr && made->getConstructor()->isCopyConstructor()
                         ? made->getArg(0)
                     : variable.getType()->isRecordType() && made == nullptr ? variable.getInit()
                                                                             : nullptr;
  return from != nullptr && !isa<ParmVarDecl>(variable) &&
         from->IgnoreParenImpCasts()->isLValue() && base_of(*from).first != &variable &&
         reader.root_of(*from).home != Root::thread && !is_ever_changed(variable);
}

/// The members that a declaration gives a value of its own choice, each with that value.
std::vector<std::pair<const FieldDecl *, const Expr *>> members_given_to(const VarDecl &variable) {
  std::vector<std::pair<const FieldDecl *, const Expr *>> given;
  const RecordDecl *record = variable.getType()->getAsRecordDecl();
  if (record == nullptr || isa<ParmVarDecl>(variable) || !variable.hasInit()) return given;
  const Expr *value = variable.getInit()->IgnoreImplicit()->IgnoreParenCasts();
  if (const auto *list = dyn_cast<InitListExpr>(value))
    for (const auto [field, one] : llvm::zip(record->fields(), list->inits()))
      given.emplace_back(field, one);
  const auto *made = dyn_cast<CXXConstructExpr>(value);
  const auto *constructor = dyn_cast_or_null<CXXConstructorDecl>(
      made != nullptr ? made->getConstructor()->getDefinition() : nullptr);
  if (constructor == nullptr) return given;
  for (const CXXCtorInitializer *one : constructor->inits())
    if (const auto *parameter = dyn_cast_or_null<ParmVarDecl>(variable_named(one->getInit()));
        parameter != nullptr && one->getMember() != nullptr &&
        parameter->getFunctionScopeIndex() < made->getNumArgs())
      given.emplace_back(one->getMember(), made->getArg(parameter->getFunctionScopeIndex()));
  return given;
}

std::vector<Root> pointees_of(const OutlineReader &reader, const VarDecl &variable) {
  std::vector<Root> arrays;
  for (const auto &[field, value] : members_given_to(variable)) {
    if (value == nullptr || !field->getType()->isPointerType()) continue;
    const auto [base, within] = base_of(*value);
    if (base == nullptr || !within || !base->getType()->isArrayType()) continue;
    Root array = reader.root_of(*value);
    array.member = field->getNameAsString();
    if (array.home == Root::thread) arrays.push_back(std::move(array));
  }
  return arrays;
}

Root root_of_variable(const OutlineReader &reader, const VarDecl &variable, bool within) {
  const QualType type = variable.getType();
  Root root{.name = variable.getNameAsString(),
            .declared = reader.location(variable.getLocation())};
  const auto *parameter = dyn_cast<ParmVarDecl>(&variable);
  const LangAS space =
      (!within && type->isPointerType() ? type->getPointeeType() : type).getAddressSpace();
  if (const Expr *alias = within && !type->isReferenceType() ? nullptr : alias_of(variable))
    if (Root meant = reader.root_of(*alias); meant.home != Root::other)
      return meant.home == Root::thread ? meant : Root{root.name, meant.home};
  if (variable.hasAttr<CUDASharedAttr>() || space == LangAS::opencl_local) {
    root.home = Root::shared;
  } else if (parameter != nullptr &&
             (type->isReferenceType() || (type->isPointerType() && !within))) {
    const auto *method = dyn_cast<CXXMethodDecl>(parameter->getDeclContext());
    root.parameter =
        parameter->getFunctionScopeIndex() + (method != nullptr && method->isInstance() ? 1 : 0);
  } else if (within && variable.hasLocalStorage() && !type->isReferenceType()) {
    root.home = Root::thread;
    root.by_value = parameter != nullptr;
    root.is_copy = only_copies_memory(reader, variable);
    root.pointees = pointees_of(reader, variable);
    if (!type->isScalarType() && !variable.isInvalidDecl() && !type->isDependentType())
      root.bytes =
          reader.ast.context.getTypeSizeInCharsIfKnown(type).value_or(CharUnits()).getQuantity();
  }
  return root;
}

} // namespace

const VarDecl *variable_named(const Expr *expression) {
  const auto *name = dyn_cast_or_null<DeclRefExpr>(
      expression != nullptr ? expression->IgnoreParenCasts() : nullptr);
  return name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
}

const Expr *changed_by(const Stmt &node) {
  if (const auto *binary = dyn_cast<BinaryOperator>(&node);
      binary != nullptr && binary->isAssignmentOp())
    return binary->getLHS();
  if (const auto *unary = dyn_cast<UnaryOperator>(&node);
      unary != nullptr && unary->isIncrementDecrementOp())
    return unary->getSubExpr();
  const auto *call = dyn_cast<CXXOperatorCallExpr>(&node);
  const bool copies = call != nullptr && call->getOperator() == OO_Equal &&
                      call->getDirectCallee() != nullptr && call->getDirectCallee()->isDefaulted();
  return copies ? call->getArg(0) : nullptr;
}

std::pair<const VarDecl *, bool> base_of(const Expr &expression) {
  bool indirect = false;
  const Expr *base = expression.IgnoreParenImpCasts();
  while (const Expr *next = step_to_base(base, indirect)) base = next->IgnoreParenImpCasts();
  return {variable_named(base), !indirect};
}

Root OutlineReader::root_of(const Expr &expression) const {
  bool indirect = false;
  bool leaves_field = false;
  const MemberExpr *field = nullptr;
  const Expr *base = as_written(&expression);
  for (bool before = false; const Expr *next = step_through_classes(base, indirect);
       before = indirect) {
    field = dyn_cast<MemberExpr>(base);
    leaves_field = field != nullptr && before;
    base = as_written(next);
  }
  const std::string member = field != nullptr ? field->getMemberDecl()->getNameAsString() : "";
  if (isa<CXXThisExpr>(base))
    return {.name = field != nullptr ? member : "this",
            .parameter = 0,
            .member = leaves_field ? std::optional(member) : std::nullopt};
  const VarDecl *variable = variable_named(base);
  if (variable == nullptr) return {};
  Root root = root_of_variable(*this, *variable, !indirect);
  if (leaves_field || (indirect && variable->getType().getNonReferenceType()->isRecordType())) {
    if (Root array = Root{.pointees = pointees_of(*this, *variable)}.behind(member);
        array.home == Root::thread)
      return array;
    root.member = member;
  }
  if (field != nullptr && field->getType()->isPointerType() && root.home == Root::other) {
    root.name += (field->isArrow() ? "->" : ".") + member;
    root.parameter.reset();
  }
  return root;
}

const Expr *as_written(const Expr *expression) {
  for (const Expr *last = nullptr; expression != std::exchange(last, expression);) {
    expression = expression->IgnoreParenImpCasts();
    if (const auto *property = dyn_cast<PseudoObjectExpr>(expression))
      expression = property->getSyntacticForm();
    else if (const auto *stand_in = dyn_cast<OpaqueValueExpr>(expression);
             stand_in != nullptr && stand_in->getSourceExpr() != nullptr)
      expression = stand_in->getSourceExpr();
  }
  return expression;
}

const Expr *object_accessed_by(const Expr &expression) {
  const auto *call = dyn_cast<CallExpr>(&expression);
  const auto *method =
      call != nullptr ? dyn_cast_or_null<CXXMethodDecl>(call->getDirectCallee()) : nullptr;
  if (method == nullptr || !method->isInstance() || method->getParent()->isLambda()) return nullptr;
  const OverloadedOperatorKind kind = method->getOverloadedOperator();
  const bool gives_part = (call->isLValue() || call->getType()->isPointerType()) &&
                          call->getType()->getAsCXXRecordDecl() != method->getParent();
  if (kind != OO_Subscript && (!gives_part || (kind != OO_None && kind != OO_Call))) return nullptr;
  if (const auto *named = dyn_cast<CXXMemberCallExpr>(call))
    return named->getImplicitObjectArgument();
  return isa<CXXOperatorCallExpr>(call) ? call->getArg(0) : nullptr;
}

std::vector<const Expr *> path_of(const Expr &access) {
  std::vector<const Expr *> path{as_written(&access)};
  bool indirect = false;
  while (const Expr *next = step_through_classes(path.back(), indirect))
    path.push_back(as_written(next));
  return path;
}

Root root_of_argument(const OutlineReader &reader, const Expr &argument) {
  const bool pointer = argument.IgnoreParenImpCasts()->getType()->isPointerType();
  const VarDecl *variable = pointer ? variable_named(&argument) : nullptr;
  Root root =
      variable != nullptr ? root_of_variable(reader, *variable, false) : reader.root_of(argument);
  if (const auto *field = dyn_cast<MemberExpr>(as_written(&argument));
      pointer && field != nullptr && !root.member && (root.parameter || root.home == Root::thread))
    root = root.behind(field->getMemberDecl()->getNameAsString());
  root.is_lent = argument.isGLValue() || argument.getType()->isPointerType();
  return root;
}

bool is_ever_changed(const VarDecl &variable) {
  const auto *function = dyn_cast_or_null<FunctionDecl>(variable.getParentFunctionOrMethod());
  const auto is_open = [&](const Expr *part) {
    if (part == nullptr) return false;
    const QualType type = part->getType();
    const Expr &bare = *part->IgnoreParenImpCasts();
    const bool writable = type->isPointerType() && !part->isGLValue()
                              ? !type->getPointeeType().isConstQualified() &&
                                    !(bare.isLValue() && bare.getType()->isPointerType())
                              : part->isLValue() && !type.isConstQualified();
    const auto [base, within] = base_of(*part);
    return writable && base == &variable && within;
  };
  return function == nullptr || any_node(function->getBody(), [&](const Stmt &node) {
           if (const auto *method = dyn_cast<CXXMemberCallExpr>(&node);
               method != nullptr && is_open(method->getImplicitObjectArgument()))
             return true;
           if (const auto *call = dyn_cast<CallExpr>(&node))
             return llvm::any_of(call->arguments(), is_open);
           if (const auto *declarations = dyn_cast<DeclStmt>(&node))
             return llvm::any_of(declarations->decls(), [&](const Decl *one) {
               return isa<VarDecl>(one) && is_open(cast<VarDecl>(one)->getInit());
             });
           return is_open(changed_by(node));
         });
}

} // namespace spillway
