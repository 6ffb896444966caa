#include "source/accesses/accessors.h"

#include "source/other_builds.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/RecordLayout.h>
#include <fmt/format.h>

namespace spillway {
namespace {

using namespace clang;

bool holds_pointer(QualType type) {
  const Type *element = type->getBaseElementTypeUnsafe();
  const CXXRecordDecl *record = element->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) return element->isPointerType();
  return llvm::any_of(record->fields(), [](auto *one) { return holds_pointer(one->getType()); }) ||
         llvm::any_of(record->bases(), [](auto &one) { return holds_pointer(one.getType()); });
}

/// The member `name` or `this->name`, in a template's text too.
bool names_member(const Expr &expression, StringRef name) {
  const Expr *bare = expression.IgnoreParenImpCasts();
  if (const auto *member = dyn_cast<MemberExpr>(bare))
    return isa<CXXThisExpr>(member->getBase()->IgnoreImpCasts()) &&
           member->getMemberDecl()->getNameAsString() == name;
  const auto *open = dyn_cast<CXXDependentScopeMemberExpr>(bare);
  return open != nullptr && (open->isImplicitAccess() || isa<CXXThisExpr>(open->getBase())) &&
         open->getMember().getAsString() == name;
}

/// `T name() { return field; }`, or `T name(int i) { return field[i]; }` for an array. A member
/// that the program never calls has only its template's text.
bool is_getter(const ASTContext &context, const NamedDecl &declared, const FieldDecl &field) {
  const auto *method = dyn_cast<CXXMethodDecl>(&declared);
  const bool is_array = field.getType()->isArrayType();
  if (method == nullptr || method->getAccess() != AS_public || method->isVirtual() ||
      !method->hasAttr<CUDAHostAttr>() || !method->hasAttr<CUDADeviceAttr>() ||
      method->getNumParams() != (is_array ? 1 : 0) ||
      !context.hasSameUnqualifiedType(method->getReturnType(),
                                      context.getBaseElementType(field.getType())))
    return false;
  const FunctionDecl &written = written_definition(*method);
  const auto *body = dyn_cast_or_null<CompoundStmt>(written.getBody());
  const auto *back =
      body != nullptr && body->size() == 1 ? dyn_cast<ReturnStmt>(body->body_front()) : nullptr;
  if (back == nullptr || back->getRetValue() == nullptr) return false;
  if (!is_array) return names_member(*back->getRetValue(), field.getName());
  const auto *element = dyn_cast<ArraySubscriptExpr>(back->getRetValue()->IgnoreParenImpCasts());
  const auto *index = element != nullptr
                          ? dyn_cast<DeclRefExpr>(element->getRHS()->IgnoreParenImpCasts())
                          : nullptr;
  return index != nullptr && index->getDecl() == written.getParamDecl(0) &&
         names_member(*element->getLHS(), field.getName());
}

/// `derived` are the classes through which the object has `field`, and which could hide a name.
std::optional<std::string> getter_for(const ASTContext &context, const FieldDecl &field,
                                      ArrayRef<const CXXRecordDecl *> derived) {
  const auto &owner = *cast<CXXRecordDecl>(field.getParent());
  for (const CXXMethodDecl *method : owner.methods()) {
    const DeclarationName name = method->getDeclName();
    if (name.isIdentifier() && method->isConst() &&
        llvm::all_of(owner.lookup(name),
                     [&](const NamedDecl *one) { return is_getter(context, *one, field); }) &&
        llvm::all_of(derived, [&](auto *one) { return one->lookup(name).empty(); }))
      return name.getAsString();
  }
  return std::nullopt;
}

std::optional<std::string> getter_in(const ASTContext &context, const CXXRecordDecl &record,
                                     int64_t offset, std::vector<const CXXRecordDecl *> derived) {
  const auto size_of = [&](QualType type) {
    return context.getTypeSizeInChars(type).getQuantity();
  };
  for (const FieldDecl *field : record.fields()) {
    const int64_t within = offset - static_cast<int64_t>(context.getFieldOffset(field) / 8);
    const ConstantArrayType *array = context.getAsConstantArrayType(field->getType());
    const QualType element = array != nullptr ? array->getElementType() : field->getType();
    if (within < 0 || within >= size_of(field->getType()) || field->isBitField() ||
        !element->isScalarType() || within % size_of(element) != 0)
      continue;
    if (const auto name = getter_for(context, *field, derived))
      return fmt::format(".{}({})", *name,
                         array != nullptr ? std::to_string(within / size_of(element)) : "");
  }
  derived.push_back(&record);
  const auto bases = bases_of(context, record);
  if (record.getNumBases() != 1 || bases.empty() ||
      bases[0].second->getAccessSpecifier() != AS_public)
    return std::nullopt;
  return getter_in(context, *bases[0].second->getType()->getAsCXXRecordDecl(),
                   offset - bases[0].first, derived);
}

bool has_own_alias(const Ast &ast, QualType type) {
  if (isa<SubstTemplateTypeParmType>(type.getTypePtr())) return false; // the launch tests those
  if (const auto *alias = dyn_cast<TypedefType>(type.getTypePtr()))
    return ast.place(alias->getDecl()->getLocation()).has_value();
  if (isa<PointerType, ReferenceType>(type.getTypePtr()))
    return has_own_alias(ast, type->getPointeeType());
  const auto *instance = dyn_cast<TemplateSpecializationType>(type.getTypePtr());
  if (instance == nullptr) return isa<UsingType, DecltypeType>(type.getTypePtr());
  return (instance->isTypeAlias() &&
          ast.place(instance->getTemplateName().getAsTemplateDecl()->getLocation())) ||
         llvm::any_of(instance->template_arguments(), [&](const TemplateArgument &one) {
           if (one.getKind() == TemplateArgument::Expression)
             return !isa<IntegerLiteral, CXXBoolLiteralExpr, SubstNonTypeTemplateParmExpr>(
                 one.getAsExpr()->IgnoreImplicit());
           return one.getKind() == TemplateArgument::Type && has_own_alias(ast, one.getAsType());
         });
}

} // namespace

bool is_accessor(const FunctionDecl &function) {
  const auto *method = dyn_cast<CXXMethodDecl>(&function);
  return method != nullptr && !method->isStatic() && method->hasBody() && !method->isDefaulted() &&
         holds_pointer(method->getFunctionObjectParameterType());
}

std::optional<std::string> getter_at(const ASTContext &context, QualType type, int64_t offset) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (record == nullptr || record->isUnion() || record->isInvalidDecl()) return std::nullopt;
  return getter_in(context, *record, offset, {});
}

std::vector<std::pair<int64_t, const CXXBaseSpecifier *>> bases_of(const ASTContext &context,
                                                                   const RecordDecl &record) {
  std::vector<std::pair<int64_t, const CXXBaseSpecifier *>> all;
  if (const auto *derived = dyn_cast<CXXRecordDecl>(&record))
    for (const CXXBaseSpecifier &base : derived->bases())
      if (const CXXRecordDecl *own = base.getType()->getAsCXXRecordDecl();
          !base.isVirtual() && !own->isEmpty())
        all.emplace_back(context.getASTRecordLayout(derived).getBaseClassOffset(own).getQuantity(),
                         &base);
  return all;
}

bool has_own_words(const Ast &ast, const TypeSourceInfo &written) {
  const OtherBuilds &builds = ast.other_builds();
  const auto span = builds.text_around(written.getTypeLoc().getSourceRange());
  return span &&
         (has_own_alias(ast, written.getType()) ||
          llvm::any_of(builds.file(span->file).code_in(span->begin, span->end),
                       [&](const spillway::Token &one) { return builds.is_macro(one.text); }));
}

} // namespace spillway
