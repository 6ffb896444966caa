#include "source/lambda_reader.h"

#include "source/other_builds.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>

namespace spillway {
namespace {

using namespace clang;

/// Of a generic lambda or a functor, one that is called.
const FunctionDecl *call_operator_of(const CXXRecordDecl &record) {
  const DeclarationName name = record.getASTContext().DeclarationNames.getCXXOperatorName(OO_Call);
  const FunctionDecl *longest = nullptr;
  const auto length = [](const FunctionDecl *one) {
    return one->getEndLoc().getRawEncoding() - one->getBeginLoc().getRawEncoding();
  };
  const auto consider = [&](const FunctionDecl *one) {
    if (one != nullptr && one->hasBody() && one->isReferenced() && !one->isInvalidDecl() &&
        (longest == nullptr || length(one->getDefinition()) > length(longest)))
      longest = one->getDefinition();
  };
  for (const NamedDecl *found : record.lookup(name))
    if (const auto *pattern = dyn_cast<FunctionTemplateDecl>(found))
      llvm::for_each(pattern->specializations(), consider);
    else
      consider(dyn_cast<FunctionDecl>(found));
  return longest;
}

const Decl *outermost_namespace_of(const Decl &declared) {
  const NamespaceDecl *outermost = nullptr;
  for (const DeclContext *scope = declared.getDeclContext(); scope != nullptr;
       scope = scope->getParent())
    if (const auto *space = dyn_cast<NamespaceDecl>(scope)) outermost = space->getCanonicalDecl();
  return outermost;
}

/// Looks through template arguments, and those of the templates that they are made of.
class ClosureSearch {
public:
  ClosureSearch(const Ast &ast, const FunctionDecl &kernel)
      : ast_(ast), home_(ast.place(written_definition(kernel).getLocation())),
        namespace_(outermost_namespace_of(kernel)) {}

  void search(ArrayRef<TemplateArgument> arguments) {
    for (const TemplateArgument &argument : arguments)
      if (argument.getKind() == TemplateArgument::Pack)
        search(argument.getPackAsArray());
      else if (argument.getKind() == TemplateArgument::Type)
        search(argument.getAsType().getNonReferenceType()->getAsCXXRecordDecl());
  }

  std::vector<const CXXRecordDecl *> found;

private:
  // A lambda that is written in a template for another lambda only wraps that.
  void search(const CXXRecordDecl *record) {
    if (record == nullptr || !seen_.insert(record).second) return;
    const size_t known = found.size();
    ++depth_;
    for (const DeclContext *scope = record; scope != nullptr; scope = scope->getParent())
      if (const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(scope))
        search(instance->getTemplateArgs().asArray());
      else if (const auto *function = dyn_cast<FunctionDecl>(scope);
               function != nullptr && function->getTemplateSpecializationArgs() != nullptr)
        search(function->getTemplateSpecializationArgs()->asArray());
    --depth_;
    const FunctionDecl *call =
        found.size() == known && record->hasDefinition() ? call_operator_of(*record) : nullptr;
    const auto place =
        call != nullptr ? ast_.place(written_definition(*call).getLocation()) : std::nullopt;
    // A library that is built with the project wraps the functor in a type of its own.
    if (place && (record->isLambda() || !home_ ||
                  (depth_ > 0 && place->file != home_->file && !is_librarys_own(*call))))
      found.push_back(record);
  }

  /// Such as a layout in CUTLASS, whose `operator()` only works out an offset.
  bool is_librarys_own(const FunctionDecl &call) const {
    return namespace_ != nullptr && outermost_namespace_of(call) == namespace_ &&
           !ast_.context.getSourceManager().isInMainFile(call.getLocation());
  }

  const Ast &ast_;
  std::optional<Span> home_; ///< of the kernel template, unless that is a system header's
  const Decl *namespace_;    ///< of the kernel template
  int depth_ = 0;
  std::set<const CXXRecordDecl *> seen_;
};

std::optional<int> offset_within(const ASTContext &context, QualType type,
                                 const CXXRecordDecl &closure) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition() || record->isInvalidDecl()) return std::nullopt;
  if (record == &closure) return 0;
  for (const FieldDecl *field : record->fields())
    if (const auto inner = offset_within(context, field->getType(), closure))
      return *inner + static_cast<int>(context.getFieldOffset(field) / 8);
  return record->getNumBases() == 1 && !record->isPolymorphic()
             ? offset_within(context, record->bases_begin()->getType(), closure)
             : std::nullopt;
}

struct Capture {
  const LambdaCapture *capture;
  const FieldDecl *field;

  const VarDecl *variable() const {
    return capture->capturesVariable() ? dyn_cast<VarDecl>(capture->getCapturedVar()) : nullptr;
  }
};

/// nvcc lays them out by their first use. Clang puts a constant after the rest of its statement.
std::vector<Capture> captures_of(const Ast &ast, const CXXRecordDecl &closure) {
  std::vector<Capture> all;
  for (const auto &[capture, field] : llvm::zip(closure.captures(), closure.fields()))
    all.push_back({&capture, field});
  std::ranges::stable_sort(all, [&](const Capture &a, const Capture &b) {
    return ast.context.getSourceManager().isBeforeInTranslationUnit(a.capture->getLocation(),
                                                                    b.capture->getLocation());
  });
  return all;
}

/// Stops at a `decltype` of the variable, which a `const` parameter would give another type.
class DecltypeFinder : public ConstDynamicRecursiveASTVisitor {
public:
  explicit DecltypeFinder(const VarDecl &variable) : variable_(variable) {}

  bool VisitDecltypeTypeLoc(DecltypeTypeLoc type) override {
    const VarDecl *named = variable_named(type.getUnderlyingExpr());
    return named == nullptr || named->getDeclName() != variable_.getDeclName();
  }

private:
  const VarDecl &variable_;
};

/// Whether another build may give it a type that cannot be compared with a literal, or made of one.
/// A float's typedef may come to mean a half or a complex number.
bool may_be_no_number(const Ast &ast, const VarDecl &variable) {
  QualType type = variable.getType().getNonReferenceType();
  if (type->isFloatingType() && ast.other_builds().type_of(variable) == Firmness::configurable)
    return true;
  for (QualType last; type != last; type = type.getSingleStepDesugaredType(ast.context)) {
    if (isa<SubstTemplateTypeParmType>(type)) return true;
    last = type;
  }
  return false;
}

/// Whether a parameter of an inner lambda can stand for it, under another name.
bool can_be_passed(const Ast &ast, const FunctionDecl &call, const KernelLambda &lambda,
                   const Capture &one) {
  const VarDecl *variable = one.variable();
  const QualType type = one.field->getType();
  if (variable == nullptr || variable->isInitCapture() || variable->isParameterPack() ||
      one.capture->getCaptureKind() != LCK_ByCopy || variable->getTypeSourceInfo() == nullptr ||
      (variable->getType()->isReferenceType() && !type.isConstQualified()) ||
      type.isVolatileQualified() || !type->isBuiltinType() || !type->isArithmeticType() ||
      ast.context.getTypeSize(type) > 64 || !cast<CXXMethodDecl>(call).isConst() ||
      !call.getReturnType()->isVoidType() || may_be_no_number(ast, *variable))
    return false;
  // A namesake would be renamed too, but not within a macro. Other builds may have one.
  if (!lambda.doubt.empty() && ast.other_builds().may_hide(*lambda.body, {variable->getName()}))
    return false;
  const Stmt *body = written_definition(call).getBody();
  if (!DecltypeFinder(*variable).TraverseStmt(body)) return false;
  const auto has_its_name = [&](const NamedDecl *declared) {
    return declared != nullptr && declared->getDeclName() == variable->getDeclName();
  };
  const auto is_namesake = [&](const Decl *declared) {
    const auto *parts = dyn_cast<DecompositionDecl>(declared);
    return parts != nullptr ? llvm::any_of(parts->bindings(), has_its_name)
                            : has_its_name(dyn_cast<NamedDecl>(declared));
  };
  return !any_node(body, [&](const Stmt &node) {
    const auto *inner = dyn_cast<LambdaExpr>(&node);
    const auto *statement = dyn_cast<DeclStmt>(&node);
    return (inner != nullptr &&
            (!inner->explicit_captures().empty() ||
             llvm::any_of(inner->getCallOperator()->parameters(), is_namesake))) ||
           (statement != nullptr && llvm::any_of(statement->decls(), is_namesake));
  });
}

Parameter number_for(const ASTContext &context, const Capture &one, int offset) {
  const QualType type = one.field->getType();
  const int bytes = static_cast<int>(context.getTypeSizeInChars(type).getQuantity());
  const bool is_float = type->isSpecificBuiltinType(BuiltinType::Float) ||
                        type->isSpecificBuiltinType(BuiltinType::Double);
  return {.name = one.variable()->getNameAsString(),
          .kind = type->isBooleanType()   ? Parameter::boolean
                  : type->isIntegerType() ? Parameter::integer
                                          : Parameter::value,
          .bytes = bytes,
          .scalar = {is_float ? Scalar::floating : Scalar::integer, bytes,
                     is_float || type->isSignedIntegerType()},
          .offset = offset,
          .is_float = is_float,
          .builtin = type->castAs<BuiltinType>()->getName(context.getPrintingPolicy()).str()};
}

void read_captures(const Ast &ast, const FunctionDecl &function, const CXXRecordDecl &closure,
                   const FunctionDecl &call, KernelLambda &lambda) {
  std::vector<Parameter> numbers;
  for (uint64_t offset = 0; const Capture &one : captures_of(ast, closure)) {
    const TypeInfoChars size = ast.context.getTypeInfoInChars(one.field->getType());
    offset = llvm::alignTo(offset, size.Align.getQuantity());
    if (can_be_passed(ast, call, lambda, one))
      numbers.push_back(number_for(ast.context, one, static_cast<int>(offset)));
    offset += size.Width.getQuantity();
    if (one.capture->isImplicit())
      lambda.implicit_captures.push_back(one.capture->capturesVariable()
                                             ? one.capture->getCapturedVar()->getNameAsString()
                                             : "this");
  }
  for (auto [declared, parameter] : llvm::zip(function.parameters(), lambda.parameters))
    if (const auto start = offset_within(ast.context, declared->getType(), closure)) {
      parameter.members = std::exchange(numbers, {});
      for (Parameter &member : parameter.members) member.offset += *start;
    }
}

/// A lambda with bounds is of another type, which nvcc's traits do not take for a lambda's.
bool asks_for_closure_types(const Ast &ast) {
  return std::ranges::any_of(ast.texts, [](const auto &file) {
    return StringRef(file.second).contains("__nv_is_extended_");
  });
}

/// Any other word in the template's head may be a macro that gives it bounds.
std::optional<KernelLambda::Bounding> bounding_of(const Ast &ast, const FunctionDecl &function,
                                                  const SourceKernel &kernel,
                                                  const CXXRecordDecl &closure) {
  const FunctionDecl &definition = written_definition(function);
  const auto expression =
      ast.span({closure.getBeginLoc(), closure.getLambdaCallOperator()->getEndLoc()});
  if (!kernel.name || !expression || kernel.declarations.size() != 1 ||
      !ast.context.getSourceManager().isBeforeInTranslationUnit(definition.getLocation(),
                                                                closure.getLocation()) ||
      ast.may_be_left_out(definition.getLocation(), closure.getLocation()) ||
      asks_for_closure_types(ast))
    return std::nullopt;
  KernelLambda::Bounding bounding{*expression, *kernel.name};
  for (const auto &[argument, parameter] :
       llvm::zip(function.getTemplateSpecializationArgs()->asArray(),
                 *definition.getDescribedFunctionTemplate()->getTemplateParameters()))
    if (argument.getKind() == TemplateArgument::Type &&
        argument.getAsType()->getAsCXXRecordDecl() == &closure &&
        !argument.getAsType().hasQualifiers())
      bounding.type = parameter->getNameAsString();
  const std::string ours = fmt::format("{}({})", bounds_macro, bounding.type);
  const std::string written = ast.text(kernel.declarations[0].head);
  bounding.is_prepared = written.find(ours) != written.npos;
  const std::string head = replaced(written, ours, "");
  const bool is_plain = std::ranges::all_of(tokenize(head), [&](const spillway::Token &word) {
    return word.text == kernel.identifier ||
           contains(std::array{"__global__", "static", "inline", "void"}, word.text);
  });
  return is_plain && !bounding.type.empty() ? std::optional(bounding) : std::nullopt;
}

} // namespace

bool is_device_lambda(const Ast &ast, const FunctionDecl &call) {
  const auto *host = call.getAttr<CUDAHostAttr>();
  const auto *device = call.getAttr<CUDADeviceAttr>();
  const auto written = device != nullptr ? ast.place(device->getLocation()) : std::nullopt;
  return isLambdaCallOperator(&call) && (host == nullptr || host->isImplicit()) && written &&
         ast.text(*written) == "__device__";
}

std::optional<Span> start_around(const Ast &ast, const FunctionDecl &call) {
  const Decl *outer = &call;
  while (!outer->getLexicalDeclContext()->getRedeclContext()->isFileContext())
    outer = cast<Decl>(outer->getLexicalDeclContext());
  const auto *function = dyn_cast<FunctionDecl>(outer);
  if (function == nullptr) return std::nullopt;
  const FunctionDecl &written = written_definition(*function);
  const FunctionTemplateDecl *pattern = written.getDescribedFunctionTemplate();
  const auto head = read_head(ast, written);
  const auto start = ast.token(pattern != nullptr && written.getNumTemplateParameterLists() == 0
                                   ? pattern->getBeginLoc()
                                   : written.getOuterLocStart());
  if (!head || !start) return std::nullopt;
  return (start->begin < head->begin ? *start : *head).before();
}

std::shared_ptr<const KernelLambda> read_kernel_lambda(const Ast &ast, const FunctionDecl &function,
                                                       const SourceKernel &kernel,
                                                       OutlineReader *outline) {
  if (function.getTemplateSpecializationArgs() == nullptr) return nullptr;
  ClosureSearch search(ast, function);
  search.search(function.getTemplateSpecializationArgs()->asArray());
  if (search.found.empty()) return nullptr;
  const CXXRecordDecl &closure = *std::ranges::max(search.found, {}, [&](const CXXRecordDecl *one) {
    const auto text = ast.span(call_operator_of(*one)->getBody()->getSourceRange());
    return std::pair(one->isLambda(), text ? text->end - text->begin : 0);
  });
  const FunctionDecl &call = *call_operator_of(closure);
  const FunctionDecl &written = written_definition(call);
  const Span place = ast.place(closure.isLambda() ? closure.getLocation() : written.getLocation())
                         .value_or(*ast.place(written.getLocation()));
  KernelLambda lambda{.name = fmt::format("{} at {}:{}",
                                          closure.isLambda() ? "lambda" : closure.getNameAsString(),
                                          place.file.filename().string(), place.line),
                      .place = place,
                      .routine = outline != nullptr ? outline->routine_for(call) : std::nullopt,
                      .is_portable = !is_device_lambda(ast, call)};
  const Stmt &body = *written.getBody();
  if (ast.token(body.getBeginLoc()) && ast.token(body.getEndLoc()) &&
      !any_node(call.getBody(), [](const Stmt &node) { return isa<RecoveryExpr>(node); }))
    lambda.body = ast.span(body.getSourceRange());
  for (const Parameter &own : kernel.parameters) {
    Parameter &unnamed = lambda.parameters.emplace_back(own);
    unnamed.name.clear();
    unnamed.members.clear();
    unnamed.used = own.kind == Parameter::value;
  }
  if (closure.isLambda() && lambda.body) {
    lambda.doubt =
        ast.other_builds().doubt(*lambda.body, {.asserts = true, .template_branches = true});
    read_captures(ast, function, closure, call, lambda);
    lambda.bounding = bounding_of(ast, function, kernel, closure);
  }
  return std::make_shared<const KernelLambda>(std::move(lambda));
}

} // namespace spillway
