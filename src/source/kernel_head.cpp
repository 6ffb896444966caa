#include "source/accesses/accessors.h"
#include "source/other_builds.h"
#include "source/tokens.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/TypeLoc.h>
#include <fmt/format.h>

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

std::string builtin_name(const ASTContext &context, QualType type) {
  const auto *builtin = type->getAs<BuiltinType>();
  return builtin != nullptr ? builtin->getName(context.getPrintingPolicy()).str() : "";
}

bool has_open_type(const Ast &ast, const DeclaratorDecl &declared, SourceLocation user) {
  return declared.getTypeSourceInfo() == nullptr ||
         is_open_type(ast, declared.getTypeSourceInfo()->getTypeLoc(), user);
}

/// Another instantiation of its template may have other members.
bool has_specialisations(const RecordDecl &record) {
  const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(&record);
  if (instance == nullptr) return false;
  const ClassTemplateDecl &pattern = *instance->getSpecializedTemplate();
  SmallVector<ClassTemplatePartialSpecializationDecl *> partial;
  pattern.getPartialSpecializations(partial);
  return !partial.empty() ||
         llvm::any_of(pattern.specializations(),
                      std::mem_fn(&ClassTemplateSpecializationDecl::isExplicitSpecialization));
}

/// Those that every build of the kernel at `user` has.
std::vector<Parameter> integer_members(const Ast &ast, QualType type, SourceLocation user) {
  const RecordDecl *record = type->getAsRecordDecl();
  std::vector<Parameter> members;
  if (record == nullptr || record->isUnion() || record->isInvalidDecl() ||
      has_specialisations(*record))
    return members;
  for (const FieldDecl *field : record->fields()) {
    const QualType own = field->getType();
    if (field->isBitField() || field->getIdentifier() == nullptr || own.isVolatileQualified() ||
        field->getAccess() == AS_private || field->getAccess() == AS_protected ||
        ast.may_be_left_out(field->getLocation(), user))
      continue;
    const bool is_open = has_open_type(ast, *field, user);
    std::vector<Parameter> parts;
    if (!is_open) parts = integer_members(ast, own, user);
    if (own->isIntegralOrEnumerationType() && field->isReferenced())
      parts.push_back({.kind = kind_of(own),
                       .bytes = bytes_of(ast.context, own),
                       .scalar = scalar_of(ast.context, own),
                       .is_open = is_open,
                       .builtin = builtin_name(ast.context, own)});
    for (Parameter &part : parts) {
      part.name.insert(0, "." + field->getNameAsString());
      part.offset += static_cast<int>(ast.context.getFieldOffset(field) / 8);
    }
    append(members, parts);
  }
  return members;
}

std::vector<Parameter> members_of(const Ast &ast, const ParmVarDecl &parameter,
                                  const ParmVarDecl *written, bool is_open) {
  if (written == nullptr) return {};
  std::vector<Parameter> members;
  if (!is_open) members = integer_members(ast, parameter.getType(), written->getLocation());
  for (const Parameter &hidden : hidden_integers(ast, parameter))
    if (std::ranges::count(members, hidden.offset, &Parameter::offset) == 0)
      members.push_back(hidden);
  return members;
}

int alignment_of(const ASTContext &context, QualType type) {
  if (!type->isPointerType()) return 0;
  const QualType target = type->getPointeeType();
  return target->isIncompleteType() || target->isFunctionType() || target.isVolatileQualified()
             ? 0
             : static_cast<int>(context.getTypeAlignInChars(target).getQuantity());
}

/// `written` is the same parameter in the template, or null from a pack on.
Parameter read_parameter(const Ast &ast, const ParmVarDecl &parameter, const ParmVarDecl *written) {
  const bool is_open = written == nullptr || has_open_type(ast, *written, written->getLocation());
  const ASTContext &context = ast.context;
  const QualType type = parameter.getType();
  const bool is_unknown_object =
      context.getLangOpts().CPlusPlus && type->isRecordType() &&
      (is_open || isa<ClassTemplateSpecializationDecl>(type->getAsRecordDecl()));
  return {.name = parameter.getNameAsString(),
          .type = context.removeAddrSpaceQualType(type).getAsString(context.getPrintingPolicy()),
          .kind = kind_of(type),
          .bytes = bytes_of(context, type),
          .scalar = scalar_of(context, type->isPointerType() ? type->getPointeeType() : type),
          .used = parameter.isReferenced() && written != nullptr,
          .points_to_const = type->isPointerType() && type->getPointeeType().isConstQualified(),
          .unrestricted = written != nullptr ? unrestricted_name(ast, parameter) : std::nullopt,
          .uncopied = written != nullptr && (is_unknown_object || copying_may_run_code(ast, type))
                          ? ast.token(parameter.getLocation())
                          : std::nullopt,
          .alignment = is_open ? 0 : alignment_of(context, type),
          .members = members_of(ast, parameter, written, is_open),
          .is_float = type->isSpecificBuiltinType(BuiltinType::Float) ||
                      type->isSpecificBuiltinType(BuiltinType::Double),
          .is_open = is_open,
          .builtin = builtin_name(context, type)};
}

std::optional<Declaration> read_declaration(const Ast &ast, const FunctionDecl &function) {
  const auto head = read_head(ast, function);
  if (!head || function.getQualifier() || function.getFriendObjectKind() != Decl::FOK_None)
    return std::nullopt;
  const FunctionTemplateDecl *pattern = function.getDescribedFunctionTemplate();
  if (pattern == nullptr) return Declaration{*head};
  const TemplateParameterList &list = *pattern->getTemplateParameters();
  const auto keyword = ast.token(list.getTemplateLoc());
  const auto close = ast.place(list.getRAngleLoc());
  if (!keyword || !close || ast.text(*close) != ">") return std::nullopt;
  return Declaration{*head, ast.text({keyword->file, keyword->begin, close->end})};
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

bool can_be_forwarded(const ParmVarDecl *parameter) {
  const auto &function = *cast<FunctionDecl>(parameter->getDeclContext());
  return !parameter->getName().empty() && !parameter->hasAttr<CUDAGridConstantAttr>() &&
         (!parameter->isParameterPack() || parameter == function.parameters().back());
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

bool has_tokens(const Ast &ast, const Span &span) { return !tokenize(ast.text(span)).empty(); }

/// An `#if`, or a macro that is empty here, may give another build more parameters.
bool lists_all_parameters(const Ast &ast, const FunctionDecl &definition, const Span &list) {
  std::string rest = ast.text(list);
  if (rest.find('#') != std::string::npos) return false;
  for (const ParmVarDecl *parameter : definition.parameters()) {
    const auto first = ast.place(parameter->getBeginLoc());
    const auto last = ast.place(parameter->getEndLoc());
    if (!first || !last || !ast.token(parameter->getLocation())) return false;
    std::fill(rest.begin() + (first->begin - list.begin), rest.begin() + (last->end - list.begin),
              ' ');
  }
  rest = replaced(rest, "[[maybe_unused]]", "");
  return std::ranges::all_of(
      tokenize(rest), [](const Token &token) { return token.text == "," || token.text == "void"; });
}

/// Nothing before or within the head, or after the parameters, belongs to it in another build only.
bool has_whole_head(const Ast &ast, const SourceKernel &kernel) {
  const Declaration &definition = kernel.declarations.front();
  const std::string &text = ast.texts.at(definition.head.file);
  const size_t start = definition.template_header.empty()
                           ? definition.head.begin
                           : text.rfind(definition.template_header, definition.head.begin);
  if (start == text.npos || definition.template_header.find('#') != text.npos ||
      has_tokens(ast, {kernel.body.file, kernel.parameter_list.end + 1, kernel.body.begin}) ||
      has_tokens(ast, {kernel.body.file, start + definition.template_header.size(),
                       definition.head.begin}))
    return false;
  const std::string before = text.substr(0, start);
  for (const std::vector<Token> tokens = tokenize(before);
       const Token &token : llvm::reverse(tokens))
    if (!token.in_directive) // a macro that is a statement of its own stands apart
      return contains(std::array{";", "{", "}"}, token.text) ||
             !match("^[^#]*\n[ \t\r]*\n", std::string_view(before).substr(token.offset)).empty();
  return true;
}

std::optional<std::string> written_threads(const std::string &text, const Span &head,
                                           const std::optional<OwnBound> &bound) {
  if (bound && bound->threads()) return bound->threads();
  const auto required = find_word(text, head, "reqd_work_group_size");
  if (!required) return std::nullopt;
  const Strings sizes = arguments_of(text.substr(required->begin, required->end - required->begin));
  if (sizes.size() != 3) return std::nullopt;
  if (!std::ranges::all_of(sizes, is_literal)) return fmt::format("({})", join(sizes, ") * ("));
  return std::to_string(*parse_integer(sizes[0]) * *parse_integer(sizes[1]) *
                        *parse_integer(sizes[2]));
}

} // namespace

bool copying_may_run_code(const Ast &ast, QualType type) {
  const CXXRecordDecl *record = ast.context.getBaseElementType(type)->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) return false;
  if (!record->isTriviallyCopyable()) return true;
  const auto text = ast.other_builds().text_around(record->getSourceRange());
  const auto has_code = [&](QualType part) { return copying_may_run_code(ast, part); };
  return text && ((record->getIdentifier() != nullptr &&
                   ast.other_builds().may_hide(*text, {record->getName()})) ||
                  std::ranges::any_of(record->bases(), has_code, &CXXBaseSpecifier::getType) ||
                  llvm::any_of(record->fields(),
                               [&](const FieldDecl *field) { return has_code(field->getType()); }));
}

bool is_open_type(const Ast &ast, TypeLoc type, SourceLocation user) {
  type = type.getUnqualifiedLoc();
  if (type.getAs<AttributedTypeLoc>() || type.getAs<MacroQualifiedTypeLoc>() ||
      type.getAs<ParenTypeLoc>() || type.getAs<AdjustedTypeLoc>())
    return is_open_type(ast, type.getNextTypeLoc(), user);
  if (type.getBeginLoc().isInvalid()) return true;
  if (type.getAs<PointerTypeLoc>() || type.getAs<ArrayTypeLoc>())
    return type.getLocalSourceRange().getBegin().isMacroID();
  if (type.getBeginLoc().isMacroID() || type.getEndLoc().isMacroID()) return true;
  const Type *written = type.getTypePtr();
  if (const auto *instance = dyn_cast<TemplateSpecializationType>(written))
    return instance->isTypeAlias();
  if (written->isDependentType()) return true;
  const TypedefNameDecl *name = nullptr;
  if (const auto *alias = dyn_cast<TypedefType>(written)) name = alias->getDecl();
  if (const auto *used = dyn_cast<UsingType>(written))
    name = dyn_cast<TypedefNameDecl>(used->getDecl()->getTargetDecl());
  if (name == nullptr) return !isa<BuiltinType, TagType, UsingType>(written);
  if (isa<ClassTemplateSpecializationDecl>(name->getDeclContext())) return true;
  return ast.place(name->getLocation()) &&
         (ast.may_be_left_out(name->getLocation(), user) ||
          is_open_type(ast, name->getTypeSourceInfo()->getTypeLoc(), user));
}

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
  const size_t pack =
      llvm::find_if(definition.parameters(), std::mem_fn(&ParmVarDecl::isParameterPack)) -
      definition.param_begin();
  for (unsigned i = 0; i < function.getNumParams(); ++i)
    kernel.parameters.push_back(read_parameter(ast, *function.getParamDecl(i),
                                               i < pack ? definition.getParamDecl(i) : nullptr));
  if (const auto head = read_head(ast, definition)) {
    kernel.bound = find_own_bound(ast.texts.at(head->file), *head);
    kernel.written_threads = written_threads(ast.texts.at(head->file), *head, kernel.bound);
  }
  const auto *linkage = dyn_cast<LinkageSpecDecl>(definition.getLexicalDeclContext());
  kernel.is_in_c_block =
      definition.isInExternCContext() && (linkage == nullptr || linkage->hasBraces());
  kernel.is_internal = !definition.isExternallyVisible();
  if (const FunctionDecl *first = definition.getFirstDecl(); first != &definition)
    kernel.prototype_end = ast.token_after(first->getEndLoc(), tok::semi);

  kernel.declarations = read_declarations(ast, definition);
  if (kernel.declarations.empty() || !read_outline(ast, definition, kernel)) return;
  const Stmt &body = *definition.getBody();
  kernel.can_move_body = llvm::all_of(definition.parameters(), can_be_forwarded) &&
                         read_template_arguments(definition, kernel.template_arguments) &&
                         lists_all_parameters(ast, definition, kernel.parameter_list) &&
                         has_whole_head(ast, kernel) &&
                         !ast.may_be_left_out(definition.getLocation(), body.getEndLoc()) &&
                         !ast.may_be_left_out(body.getEndLoc(), definition.getLocation());
}

} // namespace spillway
