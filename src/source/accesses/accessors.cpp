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

bool is_in_every_build(const Ast &ast, const CXXMethodDecl &method) {
  return ast.other_builds().doubt(method).empty() &&
         !ast.may_be_left_out(method.getLocation(), method.getParent()->getLocation());
}

/// `derived` are the classes through which the object has `field`, and which could hide a name.
std::optional<std::string> getter_for(const Ast &ast, const FieldDecl &field,
                                      ArrayRef<const CXXRecordDecl *> derived) {
  const auto &owner = *cast<CXXRecordDecl>(field.getParent());
  for (const CXXMethodDecl *method : owner.methods()) {
    const DeclarationName name = method->getDeclName();
    if (name.isIdentifier() && method->isConst() &&
        llvm::all_of(owner.lookup(name),
                     [&](const NamedDecl *one) { return is_getter(ast.context, *one, field); }) &&
        is_in_every_build(ast, *method) &&
        llvm::all_of(derived, [&](auto *one) { return one->lookup(name).empty(); }))
      return name.getAsString();
  }
  return std::nullopt;
}

struct Getter {
  int64_t offset = 0;
  QualType type;
  std::string call;
};

std::vector<Getter> getters_of(const Ast &ast, const CXXRecordDecl &record,
                               std::vector<const CXXRecordDecl *> derived = {}) {
  constexpr uint64_t most_dimensions = 8;
  const ASTContext &context = ast.context;
  std::vector<Getter> all;
  if (record.isUnion() || record.isInvalidDecl()) return all;
  for (const FieldDecl *field : record.fields()) {
    const ConstantArrayType *array = context.getAsConstantArrayType(field->getType());
    const QualType type = array != nullptr ? array->getElementType() : field->getType();
    const auto name = type->isScalarType() && !field->isBitField()
                          ? getter_for(ast, *field, derived)
                          : std::nullopt;
    const uint64_t count = array != nullptr ? std::min(array->getZExtSize(), most_dimensions) : 1;
    for (uint64_t i = 0; name && i < count; ++i)
      all.push_back({static_cast<int64_t>(
                         (context.getFieldOffset(field) + (i * context.getTypeSize(type))) / 8),
                     type,
                     fmt::format(".{}({})", *name, array != nullptr ? std::to_string(i) : "")});
  }
  derived.push_back(&record);
  for (const auto &[offset, base] : bases_of(context, record))
    if (record.getNumBases() == 1 && base->getAccessSpecifier() == AS_public)
      for (const Getter &one : getters_of(ast, *base->getType()->getAsCXXRecordDecl(), derived))
        all.push_back({offset + one.offset, one.type, one.call});
  return all;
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

/// Another instantiation of the kernel may give it other elements, but no other members.
bool varies_only_in_elements(const ParmVarDecl &parameter) {
  const Type *written = parameter.getTypeSourceInfo()->getType().getTypePtr();
  const auto *instance = dyn_cast<TemplateSpecializationType>(written);
  if (instance == nullptr) return isa<RecordType>(written);
  const auto *record =
      dyn_cast_or_null<ClassTemplateSpecializationDecl>(written->getAsRecordDecl());
  if (record == nullptr || instance->getTemplateName().getAsSubstTemplateTemplateParm() != nullptr)
    return false;
  const ClassTemplateDecl &pattern = *record->getSpecializedTemplate();
  SmallVector<ClassTemplatePartialSpecializationDecl *> partial;
  pattern.getPartialSpecializations(partial);
  const auto chooses_by_type = [](const ClassTemplatePartialSpecializationDecl *one) {
    const TemplateArgument &first = one->getTemplateArgs()[0];
    return first.getKind() != TemplateArgument::Type ||
           !isa<TemplateTypeParmType>(first.getAsType().getTypePtr());
  };
  const auto is_given = [](const TemplateArgument &one) {
    if (one.getKind() == TemplateArgument::Expression)
      return !isa<IntegerLiteral>(one.getAsExpr()->IgnoreImplicit());
    return one.getKind() == TemplateArgument::Type &&
           !isa<BuiltinType>(one.getAsType().getTypePtr());
  };
  return llvm::none_of(instance->template_arguments().drop_front(), is_given) &&
         llvm::none_of(partial, chooses_by_type) &&
         llvm::none_of(pattern.specializations(),
                       std::mem_fn(&ClassTemplateSpecializationDecl::isExplicitSpecialization));
}

} // namespace

bool is_accessor(const FunctionDecl &function) {
  const auto *method = dyn_cast<CXXMethodDecl>(&function);
  return method != nullptr && !method->isStatic() && method->hasBody() && !method->isDefaulted() &&
         holds_pointer(method->getFunctionObjectParameterType());
}

std::optional<std::string> getter_at(const Ast &ast, QualType type, int64_t offset) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (record == nullptr) return std::nullopt;
  for (const Getter &one : getters_of(ast, *record))
    if (one.offset == offset) return one.call;
  return std::nullopt;
}

std::vector<Parameter> hidden_integers(const Ast &ast, const ParmVarDecl &parameter) {
  const CXXRecordDecl *record = parameter.getType()->getAsCXXRecordDecl();
  if (record == nullptr || !holds_pointer(parameter.getType()) ||
      parameter.getTypeSourceInfo() == nullptr || !varies_only_in_elements(parameter) ||
      has_own_words(ast, *parameter.getTypeSourceInfo()))
    return {};
  const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(record);
  const auto may_be_element = [&](QualType type) {
    return instance != nullptr &&
           instance->getTemplateArgs()[0].getKind() == TemplateArgument::Type &&
           ast.context.hasSameUnqualifiedType(instance->getTemplateArgs()[0].getAsType(), type);
  };
  std::vector<Parameter> all;
  for (const auto &[offset, type, call] : getters_of(ast, *record)) {
    const auto *builtin = type->getAs<BuiltinType>();
    if (builtin == nullptr || !builtin->isInteger() || type->isBooleanType()) continue;
    const int bytes = static_cast<int>(ast.context.getTypeSizeInChars(type).getQuantity());
    all.push_back({.name = call,
                   .kind = Parameter::integer,
                   .bytes = bytes,
                   .scalar = {Scalar::integer, bytes, builtin->isSignedInteger()},
                   .offset = static_cast<int>(offset),
                   .is_open = may_be_element(type),
                   .builtin = builtin->getName(ast.context.getPrintingPolicy()).str()});
  }
  return all;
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
