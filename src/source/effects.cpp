#include "source/effects.h"

#include "source/other_builds.h"
#include "source/unchanged_object.h"
#include "support/interrupt.h"

#include <clang/AST/ExprCXX.h>

namespace spillway {
namespace {

using namespace clang;

constexpr Effects unknown{.opaque = true};

bool is_in_memory(const Expr &object) {
  const DeclRefExpr *name = whole_of(object);
  // What a lambda captures outlives a call of it.
  return name == nullptr || !is_threads_own(name->getDecl()) ||
         name->refersToEnclosingVariableOrCapture();
}

Effects of_division(const BinaryOperator &operation, const Ast &ast) {
  if (!contains(std::array{BO_Div, BO_Rem, BO_DivAssign, BO_RemAssign}, operation.getOpcode()))
    return {};
  const Expr &divisor = *operation.getRHS();
  if (operation.isInstantiationDependent()) return {.may_trap_elsewhere = true};
  if (!divisor.getType()->hasIntegerRepresentation()) return {};
  const auto value = divisor.getIntegerConstantExpr(ast.context);
  return {.may_trap = !value || !value->isStrictlyPositive(),
          .may_trap_elsewhere = ast.other_builds().written_number(divisor).value_or(0) == 0};
}

/// The name that a call looks up. A call of an object whose type is not known yet has that of its
/// operator.
std::string name_called(const CallExpr &call) {
  if (const FunctionDecl *callee = call.getDirectCallee()) return callee->getNameAsString();
  const Expr *callee = call.getCallee()->IgnoreParenImpCasts();
  if (const auto *overloads = dyn_cast<OverloadExpr>(callee))
    return overloads->getName().getAsString();
  if (const auto *member = dyn_cast<CXXDependentScopeMemberExpr>(callee))
    return member->getMember().getAsString();
  if (const auto *scoped = dyn_cast<DependentScopeDeclRefExpr>(callee))
    return scoped->getDeclName().getAsString();
  return callee->isTypeDependent() ? "operator()" : "";
}

/// Whether another type could lead `call` to `other`.
bool could_be_called(const FunctionDecl &other, const CallExpr &call) {
  const FunctionDecl *callee = call.getDirectCallee();
  const bool on_device = other.hasAttr<CUDADeviceAttr>();
  const auto *method = dyn_cast<CXXMethodDecl>(&other);
  const bool is_local = method != nullptr && method->getParent()->isLambda() &&
                        (!on_device || other.getAttr<CUDADeviceAttr>()->isImplicit());
  if (!other.doesThisDeclarationHaveABody() || other.hasAttr<CUDAGlobalAttr>() || is_local)
    return false;
  if (callee == nullptr) return on_device;
  return &other != &written_definition(*callee) && on_device == callee->hasAttr<CUDADeviceAttr>() &&
         (method != nullptr) == isa<CXXMethodDecl>(callee) &&
         other.getMinRequiredArguments() <= callee->getNumParams() &&
         callee->getMinRequiredArguments() <= other.getNumParams();
}

/// The half-precision headers do their arithmetic in assembly.
bool is_arithmetic(const AsmStmt &assembly) {
  const auto *code = dyn_cast<GCCAsmStmt>(&assembly);
  return code != nullptr && !code->isVolatile() && code->getNumOutputs() > 0 &&
         code->getNumClobbers() == 0 &&
         match(
             R"(%%|%[a-z]*(id|clock|lane|timer)|sync|bar|activemask|vote|shfl|griddep|\.cc|(add|sub|mad)c|\[)",
             code->getAsmString())
             .empty();
}

Effects of_declaration(const FunctionDecl &callee) {
  const std::string name = callee.getNameAsString();
  if (name.starts_with("__nvvm_atom_")) return {.stores = true, .loads = true};
  if (name.starts_with("__nvvm_ldg_")) return {.loads = true};
  if (name.starts_with("__nvvm_read_") || name.find("group_") != std::string::npos) return unknown;
  if (callee.isTrivial()) return {.loads = true};
  if (name == "__builtin_unreachable") return {.may_trap = true};
  if (name == "__builtin_assume" || callee.hasAttr<ConstAttr>()) return {};
  // libdevice's arithmetic shares its prefix with the functions that nvcc itself implements.
  if (match("^__(nv_|nvvm_f|nvvm_rcp|builtin_memcpy)", name).empty() ||
      !match("atomic|fence|malloc|_impl$", name).empty())
    return unknown;
  const bool takes_pointer = llvm::any_of(callee.parameters(), [](const ParmVarDecl *parameter) {
    return parameter->getType()->isPointerType();
  });
  return {.stores = takes_pointer, .loads = takes_pointer};
}

/// These hints only say how long a cache should keep a line. The others bypass it, which is how
/// blocks signal to one another.
std::optional<Effects> of_cache_hint(const std::string &name) {
  if (name == "__ldca" || name == "__ldcs" || name == "__ldlu") return Effects{.loads = true};
  if (name == "__stwb" || name == "__stcs") return Effects{.stores = true, .loads = true};
  return std::nullopt;
}

bool needs_destruction(const Stmt &node) {
  const auto *statement = dyn_cast<DeclStmt>(&node);
  return statement != nullptr && llvm::any_of(statement->decls(), [](const Decl *declared) {
           return isa<VarDecl>(declared) &&
                  cast<VarDecl>(declared)->getType().isDestructedType() != QualType::DK_none;
         });
}

/// In another build it may be of another of the user's classes.
bool makes_varying_object(const Stmt &node, const Ast &ast) {
  const auto varies = [&](const auto &object) {
    const CXXRecordDecl *record =
        ast.context.getBaseElementType(object.getType())->getAsCXXRecordDecl();
    return record != nullptr && ast.place(record->getLocation()) &&
           ast.other_builds().type_of(object) != Firmness::fixed;
  };
  if (isa<CXXTemporaryObjectExpr, CXXFunctionalCastExpr>(node)) return varies(cast<Expr>(node));
  const auto *statement = dyn_cast<DeclStmt>(&node);
  return statement != nullptr && llvm::any_of(statement->decls(), [&](const Decl *declared) {
           return isa<VarDecl>(declared) && varies(*cast<VarDecl>(declared));
         });
}

bool reads_own_thread(const Stmt *node) {
  return any_node(node, [](const Stmt &part) {
    return !match("^(threadIdx|blockDim)", launch_builtin(part)).empty();
  });
}

/// `Tuned ? threadIdx.x : block.thread_rank()`, as a move writes it. Both arms are the same number.
const Expr *formula_for_group(const Stmt &node) {
  const auto *choice = dyn_cast<ConditionalOperator>(&node);
  const VarDecl *flag = choice != nullptr ? variable_named(choice->getCond()) : nullptr;
  const auto *call = flag != nullptr && flag->hasAttr<AnnotateAttr>() && flag->isConstexpr()
                         ? dyn_cast<CallExpr>(choice->getFalseExpr()->IgnoreImplicit())
                         : nullptr;
  const auto *method =
      call != nullptr ? dyn_cast_or_null<CXXMethodDecl>(call->getDirectCallee()) : nullptr;
  return method != nullptr && method->getParent()->getName() == "thread_block"
             ? choice->getTrueExpr()
             : nullptr;
}

/// Whether a statement takes the value of a part, as a `return` and a condition do.
bool uses(const Stmt &parent, const Stmt *part, bool parent_used) {
  if (isa<ParenExpr, FullExpr>(parent)) return parent_used;
  if (const auto *branch = dyn_cast<IfStmt>(&parent)) return part == branch->getCond();
  if (const auto *loop = dyn_cast<ForStmt>(&parent)) return part == loop->getCond();
  if (const auto *loop = dyn_cast<WhileStmt>(&parent)) return part == loop->getCond();
  return !isa<CompoundStmt, SwitchCase>(parent);
}

} // namespace

Effects &Effects::operator|=(const Effects &other) {
  assigns |= other.assigns;
  stores |= other.stores;
  loads |= other.loads;
  may_trap |= other.may_trap;
  may_trap_elsewhere |= other.may_trap_elsewhere;
  opaque |= other.opaque;
  return *this;
}

Effects EffectReader::of(const Stmt *node, bool used) {
  Effects all = as_built(node, used);
  all.opaque |= node != nullptr && !ast_.other_builds().doubt(*node).empty();
  return all;
}

bool EffectReader::is_pure(const Ast &ast, const Stmt &node) {
  EffectReader reader(ast);
  reader.stops_at_opaque_ = true;
  return reader.of(&node).is_pure();
}

Effects EffectReader::as_built(const Stmt *node, bool used) {
  if (node == nullptr || !launch_builtin(*node).empty()) return {};
  if (const Expr *formula = formula_for_group(*node)) return as_built(formula, used);
  Effects all = of_node(*node, used);
  for (const Stmt *part : node->children())
    if (!is_settled(all)) all |= as_built(part, uses(*node, part, used));
  return all;
}

bool EffectReader::is_shared_volatile(const Expr &expression) const {
  if (expression.getType().isNull() || !expression.getType().isVolatileQualified()) return false;
  const Expr *target = changed_by(expression);
  const DeclRefExpr *name = whole_of(target != nullptr ? *target : expression);
  return name == nullptr || !open_.empty() ||
         !contains(private_arrays_, name->getDecl()->getNameAsString());
}

Effects EffectReader::of_node(const Stmt &node, bool used) {
  const auto *expression = dyn_cast<Expr>(&node);
  if (isa<LambdaExpr, StmtExpr, GotoStmt, IndirectGotoStmt, CXXNewExpr, CXXDeleteExpr,
          CXXBindTemporaryExpr, AtomicExpr, CXXThrowExpr, VAArgExpr, CXXInheritedCtorInitExpr>(
          node) ||
      needs_destruction(node) ||
      (expression != nullptr && (expression->containsErrors() || is_shared_volatile(*expression))))
    return unknown;
  if (const auto *assembly = dyn_cast<AsmStmt>(&node))
    return {.assigns = true,
            .stores = llvm::any_of(assembly->outputs(),
                                   [](const Expr *output) { return is_in_memory(*output); }),
            .opaque = !is_arithmetic(*assembly)};
  const auto is_constant = [&](const Expr *value) {
    return !value->isInstantiationDependent() && value->isEvaluatable(ast_.context);
  };
  if (makes_varying_object(node, ast_) && has_opaque_constructor()) return unknown;
  const auto *binary = dyn_cast<BinaryOperator>(&node);
  Effects own = binary != nullptr ? of_division(*binary, ast_) : Effects{};
  if (const Expr *target = changed_by(node)) {
    (is_in_memory(*target) ? own.stores : own.assigns) = true;
    own.loads = own.stores || isa<CallExpr>(node);
  } else if (const auto *read = dyn_cast<ImplicitCastExpr>(&node)) {
    own.loads = read->getCastKind() == CK_LValueToRValue && is_in_memory(*read->getSubExpr()) &&
                !is_constant(read);
  } else if (const auto *call = dyn_cast<CallExpr>(&node)) {
    own = of_call(*call);
    own.opaque |= used && ast_.place(call->getExprLoc()) &&
                  lower_case(name_called(*call)).find("atomic") != std::string::npos;
  } else if (const auto *made = dyn_cast<CXXConstructExpr>(&node)) {
    own = of_callee(made->getConstructor());
  } else if (const auto *given = dyn_cast<CXXDefaultArgExpr>(&node)) {
    own.opaque = !is_constant(given->getExpr());
  } else if (const auto *field = dyn_cast<CXXDefaultInitExpr>(&node)) {
    own.opaque = !is_constant(field->getExpr());
  }
  return own;
}

bool EffectReader::has_opaque_constructor() {
  return llvm::any_of(ast_.other_builds().initialisers(), [&](const NamedDecl *declared) {
    const auto *field = dyn_cast<FieldDecl>(declared);
    const auto *constructor = dyn_cast<FunctionDecl>(declared);
    return field != nullptr ? reads_own_thread(field->getInClassInitializer())
                            : constructor->hasAttr<CUDADeviceAttr>() &&
                                  !contains(open_, constructor) && of_callee(constructor).opaque;
  });
}

Effects EffectReader::of_call(const CallExpr &call) {
  // A function that is a template's argument may be any other.
  if (any_node(call.getCallee(), [](const Stmt &part) {
        return isa<SubstNonTypeTemplateParmExpr>(part) &&
               !cast<Expr>(part).getType()->isIntegralOrEnumerationType();
      }))
    return unknown;
  const std::string name = name_called(call);
  const Effects others = of_namesakes(call);
  if (is_settled(others)) return others;
  if (call.getDirectCallee() == nullptr &&
      call.isInstantiationDependent()) { // in a template's text
    Effects any = others;
    any.loads = true;
    any.stores |= name.starts_with("atomic");
    any.opaque |= ast_.other_builds().functions_named(name).empty() &&
                  !is_arithmetic_function(name) &&
                  match("^(operator[^(]|atomic|__ldg$)", name).empty();
    return any;
  }
  Effects own = of_callee(call.getDirectCallee());
  own.opaque |= others.opaque || (others.stores && !own.stores);
  own.loads |= others.loads;
  own.may_trap_elsewhere |= others.may_trap_elsewhere;
  return own;
}

// Another instantiation, or another typedef, may choose another overload, specialisation or
// functor.
std::vector<const FunctionDecl *> EffectReader::namesakes(const CallExpr &call) const {
  const OtherBuilds &builds = ast_.other_builds();
  const auto varies = [&](const Stmt *part) {
    return builds.type_of(*cast<Expr>(part)) != Firmness::fixed;
  };
  std::vector<const FunctionDecl *> others = builds.functions_named(name_called(call));
  if (others.empty()) return {};
  const auto *callee = dyn_cast<DeclRefExpr>(call.getCallee()->IgnoreParenImpCasts());
  if (!call.isInstantiationDependent() && llvm::none_of(call.children(), varies) &&
      (callee == nullptr || (!callee->hasQualifier() && !callee->hasExplicitTemplateArgs())))
    return {};
  std::erase_if(others, [&](const FunctionDecl *other) {
    return !could_be_called(*other, call) || contains(open_, other);
  });
  return others;
}

Effects EffectReader::of_namesakes(const CallExpr &call) {
  Effects all;
  for (const FunctionDecl *other : namesakes(call))
    if (!is_settled(all)) all |= of_callee(other);
  return all;
}

Effects EffectReader::of_callee(const FunctionDecl *callee) {
  if (callee == nullptr || (isa<CXXMethodDecl>(callee) && cast<CXXMethodDecl>(callee)->isVirtual()))
    return unknown;
  if (const auto hinted = of_cache_hint(callee->getNameAsString());
      hinted && !ast_.place(callee->getLocation()))
    return *hinted;
  const FunctionDecl *definition = nullptr;
  if (!callee->hasBody(definition) || callee->isTrivial()) return of_declaration(*callee);
  const auto [known, is_new] = callees_.emplace(definition, unknown); // which recursion then finds
  if (is_new) known->second = of_body(*definition);
  return known->second;
}

Effects EffectReader::of_body(const FunctionDecl &definition) {
  check_interrupt();
  std::vector<const Stmt *> parts{definition.getBody()};
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&definition))
    for (const CXXCtorInitializer *initialiser : constructor->inits())
      parts.push_back(initialiser->getInit());
  Effects all{.opaque = !ast_.other_builds().doubt(definition).empty()};
  open_.push_back(&written_definition(definition));
  for (const Stmt *part : parts) {
    if (is_settled(all)) break;
    all |= as_built(part);
    all.opaque |= reads_own_thread(part);
  }
  all.assigns = false;
  open_.pop_back();
  return all;
}

std::string launch_builtin(const Stmt &node) {
  const auto *object = dyn_cast<PseudoObjectExpr>(&node);
  const auto *property =
      dyn_cast<MSPropertyRefExpr>(object != nullptr ? object->getSyntacticForm() : &node);
  if (property == nullptr) return "";
  const Expr *base = property->getBaseExpr();
  if (const auto *opaque = dyn_cast<OpaqueValueExpr>(base)) base = opaque->getSourceExpr();
  const VarDecl *variable = variable_named(base);
  if (variable == nullptr ||
      !contains(std::array{"threadIdx", "blockIdx", "blockDim", "gridDim"}, variable->getName()))
    return "";
  return variable->getNameAsString() + "." + property->getPropertyDecl()->getNameAsString();
}

const DeclRefExpr *whole_of(const Expr &object) {
  const Expr *bare = object.IgnoreParens();
  if (const auto *member = dyn_cast<MemberExpr>(bare))
    return member->isArrow() || member->getMemberDecl()->getType()->isReferenceType()
               ? nullptr
               : whole_of(*member->getBase());
  if (const auto *member = dyn_cast<CXXDependentScopeMemberExpr>(bare))
    return member->isArrow() || member->isImplicitAccess() ? nullptr : whole_of(*member->getBase());
  if (const auto *lane = dyn_cast<ExtVectorElementExpr>(bare))
    return lane->isArrow() ? nullptr : whole_of(*lane->getBase());
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(bare)) {
    const auto *decay = dyn_cast<ImplicitCastExpr>(subscript->getBase());
    return decay != nullptr && decay->getCastKind() == CK_ArrayToPointerDecay
               ? whole_of(*decay->getSubExpr())
               : nullptr;
  }
  return dyn_cast<DeclRefExpr>(bare);
}

bool is_threads_own(const ValueDecl *declared) {
  const auto *variable = dyn_cast<VarDecl>(declared);
  return variable != nullptr && variable->hasLocalStorage() &&
         !variable->getType()->isReferenceType() && !variable->hasAttr<CUDASharedAttr>() &&
         contains(std::array{LangAS::Default, LangAS::opencl_private},
                  variable->getType().getAddressSpace());
}

static bool has_mutable_parts(const VarDecl &variable) {
  const CXXRecordDecl *record =
      variable.getType().getNonReferenceType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return record != nullptr && record->hasDefinition() && record->hasMutableFields();
}

bool never_changes(const VarDecl &variable) {
  const auto *function = dyn_cast<FunctionDecl>(variable.getDeclContext());
  return (variable.getType().isConstQualified() && !has_mutable_parts(variable)) ||
         (function != nullptr && !variable.getType()->isReferenceType() &&
          is_only_read(variable, function->getBody()));
}

bool is_only_read(const VarDecl &variable, const Stmt *scope) {
  const auto is_it = [&](const DeclRefExpr *name) {
    return name != nullptr && name->getDecl() == &variable ? 1 : 0;
  };
  const bool any_use_may_write = has_mutable_parts(variable);
  int uses_beyond_reads = 0;
  each_node(scope, [&](const Stmt &part) {
    uses_beyond_reads += is_it(dyn_cast<DeclRefExpr>(&part));
    if (any_use_may_write) return;
    if (const Expr *object = variable.getType()->isRecordType() ? unchanged_object(part) : nullptr)
      uses_beyond_reads -= is_it(whole_of(*object));
    const auto *read = dyn_cast<ImplicitCastExpr>(&part);
    if (read != nullptr && (read->getCastKind() == CK_LValueToRValue ||
                            (read->isGLValue() && read->getType().isConstQualified())))
      uses_beyond_reads -= is_it(whole_of(*read->getSubExpr()));
  });
  return uses_beyond_reads == 0;
}

} // namespace spillway
