#include "source/ast.h"
#include "source/tokens.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>

namespace spillway {
namespace {

using namespace clang;

Scalar scalar_of(const ASTContext &context, QualType type);

Scalar common_scalar(const ASTContext &context, const RecordDecl &record) {
  if (record.getName() == "__half") return {Scalar::floating, 2, true};
  const auto *derived = dyn_cast<CXXRecordDecl>(&record);
  if (record.isUnion() || (derived != nullptr && derived->getNumBases() > 0)) return {};
  std::optional<Scalar> common;
  for (const FieldDecl *field : record.fields()) {
    const Scalar own = scalar_of(context, field->getType());
    if (common && (own.kind != common->kind || own.bytes != common->bytes)) return {};
    common = own;
  }
  return common.value_or(Scalar{});
}

Scalar scalar_of(const ASTContext &context, QualType type) {
  type = context.getBaseElementType(type);
  if (const auto *vector = type->getAs<VectorType>()) type = vector->getElementType();
  if (type->isIncompleteType()) return {};
  if (const RecordDecl *record = type->getAsRecordDecl()) return common_scalar(context, *record);
  const int bytes = context.getTypeSizeInChars(type).getQuantity();
  if (type->isRealFloatingType()) return {Scalar::floating, bytes, true};
  if (type->isIntegralOrEnumerationType())
    return {Scalar::integer, bytes, type->isSignedIntegerOrEnumerationType()};
  return {};
}

Parameter::Kind kind_of(QualType type) {
  if (type->isPointerType())
    return type->getPointeeType().getAddressSpace() == LangAS::opencl_local
               ? Parameter::local_pointer
               : Parameter::pointer;
  if (type->isBooleanType()) return Parameter::boolean;
  if (type->isEnumeralType()) return Parameter::enumeration;
  return type->isIntegerType() ? Parameter::integer : Parameter::value;
}

std::optional<Span> unrestricted_name(const Ast &ast, const ParmVarDecl &parameter) {
  const QualType type = parameter.getType();
  const auto name = ast.token(parameter.getLocation());
  if (kind_of(type) != Parameter::pointer || type.isRestrictQualified() ||
      type->getPointeeType().isVolatileQualified() || !name || parameter.getName().empty())
    return std::nullopt;
  // Not `float v[]`, and not a `T` that may be no pointer another time.
  const std::string_view before =
      trim(std::string_view(ast.texts.at(name->file)).substr(0, name->begin));
  return before.ends_with('*') && parameter.getOriginalType()->isPointerType() ? name
                                                                               : std::nullopt;
}

int bytes_of(const ASTContext &context, QualType type) {
  return static_cast<int>(context.getTypeSizeInChars(type).getQuantity());
}

std::vector<Parameter> integer_members(const Ast &ast, QualType type) {
  const RecordDecl *record = type->getAsRecordDecl();
  std::vector<Parameter> members;
  if (record == nullptr || record->isUnion() || record->isInvalidDecl()) return members;
  for (const FieldDecl *field : record->fields()) {
    const QualType own = field->getType();
    if (field->isBitField() || field->getIdentifier() == nullptr || own.isVolatileQualified() ||
        field->getAccess() == AS_private || field->getAccess() == AS_protected)
      continue;
    std::vector<Parameter> parts = integer_members(ast, own);
    if (own->isIntegralOrEnumerationType() && field->isReferenced())
      parts.push_back({.kind = kind_of(own),
                       .bytes = bytes_of(ast.context, own),
                       .scalar = scalar_of(ast.context, own)});
    for (Parameter &part : parts) {
      part.name.insert(0, "." + field->getNameAsString());
      part.offset += static_cast<int>(ast.context.getFieldOffset(field) / 8);
    }
    append(members, parts);
  }
  return members;
}

int alignment_of(const ASTContext &context, QualType type) {
  if (!type->isPointerType()) return 0;
  const QualType target = type->getPointeeType();
  return target->isIncompleteType() || target->isFunctionType() || target.isVolatileQualified()
             ? 0
             : static_cast<int>(context.getTypeAlignInChars(target).getQuantity());
}

Parameter read_parameter(const Ast &ast, const ParmVarDecl &parameter) {
  const ASTContext &context = ast.context;
  const QualType type = parameter.getType();
  return {.name = parameter.getNameAsString(),
          .type = context.removeAddrSpaceQualType(type).getAsString(context.getPrintingPolicy()),
          .kind = kind_of(type),
          .bytes = bytes_of(context, type),
          .scalar = scalar_of(context, type->isPointerType() ? type->getPointeeType() : type),
          .used = parameter.isReferenced() && !parameter.isParameterPack(),
          .points_to_const = type->isPointerType() && type->getPointeeType().isConstQualified(),
          .unrestricted = unrestricted_name(ast, parameter),
          .alignment = alignment_of(context, type),
          .members = integer_members(ast, type),
          .is_float = type->isSpecificBuiltinType(BuiltinType::Float) ||
                      type->isSpecificBuiltinType(BuiltinType::Double)};
}

std::optional<Declaration> read_declaration(const Ast &ast, const FunctionDecl &function) {
  const auto head = read_head(ast, function);
  if (!head || function.getQualifier() || function.getFriendObjectKind() != Decl::FOK_None)
    return std::nullopt;
  const FunctionTemplateDecl *pattern = function.getDescribedFunctionTemplate();
  if (pattern == nullptr) return Declaration{*head};
  const TemplateParameterList &list = *pattern->getTemplateParameters();
  const auto keyword = ast.token(list.getTemplateLoc());
  const auto open = ast.token(list.getLAngleLoc());
  const auto close = ast.place(list.getRAngleLoc());
  if (!keyword || !open || !close || ast.text(*close) != ">") return std::nullopt;
  return Declaration{*head, Span{open->file, open->end, close->begin, open->line},
                     ast.text({open->file, keyword->begin, close->end})};
}

/// Empty unless each declaration can be edited.
std::vector<Declaration> read_declarations(const Ast &ast, const FunctionDecl &definition) {
  std::vector<Declaration> all;
  for (const FunctionDecl *declared : definition.redecls()) { // starts with `definition`
    const auto declaration = read_declaration(ast, *declared);
    if (!declaration) return {};
    all.push_back(*declaration);
  }
  return all;
}

/// Written by hand, these would not follow a change of the template's parameters.
bool has_explicit_specializations(const FunctionDecl &definition) {
  const FunctionTemplateDecl *pattern = definition.getDescribedFunctionTemplate();
  if (pattern == nullptr) return definition.getPrimaryTemplate() != nullptr;
  return llvm::any_of(pattern->specializations(), [](const FunctionDecl *instance) {
    return isTemplateExplicitInstantiationOrSpecialization(
        instance->getTemplateSpecializationKind());
  });
}

bool can_be_forwarded(const ParmVarDecl *parameter) {
  return !parameter->getName().empty() && !parameter->isParameterPack() &&
         !parameter->hasAttr<CUDAGridConstantAttr>();
}

bool read_template_arguments(const FunctionDecl &definition, Strings &arguments) {
  const FunctionTemplateDecl *pattern = definition.getDescribedFunctionTemplate();
  if (pattern == nullptr) return definition.getPrimaryTemplate() == nullptr;
  for (const NamedDecl *parameter : *pattern->getTemplateParameters()) {
    if (parameter->getName().empty()) return false;
    arguments.push_back(parameter->getNameAsString() + (parameter->isParameterPack() ? "..." : ""));
  }
  return true;
}

bool read_outline(const Ast &ast, const FunctionDecl &definition, SourceKernel &kernel) {
  const FunctionTypeLoc type = definition.getFunctionTypeLoc();
  if (!type || definition.getBody() == nullptr) return false;
  const auto open = ast.token(type.getLParenLoc());
  const auto close = ast.token(type.getRParenLoc());
  const auto first = ast.token(definition.getBody()->getBeginLoc());
  const auto last = ast.token(definition.getBody()->getEndLoc());
  if (!open || !close || !first || !last || open->file != last->file) return false;
  kernel.parameter_list = {open->file, open->end, close->begin, open->line};
  kernel.body = {first->file, first->begin, last->end, first->line};
  return true;
}

} // namespace

/// Clang starts a declaration at its first specifier; attributes and `extern "C"` may come before.
std::optional<Span> read_head(const Ast &ast, const FunctionDecl &function) {
  std::optional<Span> head = ast.token(function.getLocation());
  if (!head) return std::nullopt;
  std::vector<SourceLocation> starts{function.getInnerLocStart()};
  for (const Attr *attribute : function.attrs())
    if (!attribute->isInherited() && !attribute->isImplicit())
      starts.push_back(attribute->getLocation());
  const auto *linkage = dyn_cast<LinkageSpecDecl>(function.getLexicalDeclContext());
  if (linkage != nullptr && !linkage->hasBraces()) starts.push_back(linkage->getExternLoc());
  for (SourceLocation start : starts) {
    const auto place = ast.place(start);
    if (!place || place->file != head->file) return std::nullopt;
    if (place->begin < head->begin) head = Span{head->file, place->begin, head->end, place->line};
  }
  if (ast.text(*head).find('#') != std::string::npos) return std::nullopt;
  return head;
}

void read_kernel_head(const Ast &ast, const FunctionDecl &function, SourceKernel &kernel) {
  const FunctionDecl &definition = written_definition(function);
  for (const ParmVarDecl *parameter : function.parameters())
    kernel.parameters.push_back(read_parameter(ast, *parameter));
  if (const auto head = read_head(ast, definition))
    kernel.bound = find_own_bound(ast.texts.at(head->file), *head);

  kernel.declarations = read_declarations(ast, definition);
  const bool has_pack = llvm::any_of(definition.parameters(),
                                     [](const ParmVarDecl *p) { return p->isParameterPack(); });
  if (kernel.declarations.empty() || has_pack || !read_outline(ast, definition, kernel)) return;
  kernel.can_become_template = ast.context.getLangOpts().CPlusPlus &&
                               !definition.isInExternCContext() &&
                               !has_explicit_specializations(definition);
  kernel.can_move_body = llvm::all_of(definition.parameters(), can_be_forwarded) &&
                         read_template_arguments(definition, kernel.template_arguments);
}

} // namespace spillway
