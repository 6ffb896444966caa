#include "source/effects.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/ParentMapContext.h>
#include <clang/AST/StmtCXX.h>

namespace spillway {
namespace {

using namespace clang;

bool any_part(const Stmt *statement, llvm::function_ref<bool(const Stmt *)> test) {
  if (statement == nullptr) return false;
  return test(statement) || llvm::any_of(statement->children(),
                                         [&](const Stmt *child) { return any_part(child, test); });
}

const Expr *fixed_initializer(const Expr &expression) {
  const auto *use = dyn_cast<DeclRefExpr>(&expression);
  const auto *variable = use != nullptr ? dyn_cast<VarDecl>(use->getDecl()) : nullptr;
  if (variable == nullptr || isa<ParmVarDecl>(variable) || !never_changes(*variable))
    return nullptr;
  return variable->getInit();
}

/// Looks through the copies and conversions around a `dim3`.
const Expr &without_copies(const Expr &size) {
  const Expr *bare = size.IgnoreImplicit()->IgnoreParens();
  if (const auto *conversion = dyn_cast<ExplicitCastExpr>(bare);
      conversion != nullptr && bare->getType()->isRecordType())
    return without_copies(*conversion->getSubExpr());
  const auto *made = dyn_cast<CXXConstructExpr>(bare);
  if (made != nullptr && made->getConstructor()->isCopyOrMoveConstructor())
    return without_copies(*made->getArg(0));
  return bare == &size ? *bare : without_copies(*bare);
}

const CXXConstructExpr *as_three_numbers(const Expr &size) {
  const auto *made = dyn_cast<CXXConstructExpr>(&without_copies(size));
  return made != nullptr && made->getNumArgs() == 3 ? made : nullptr;
}

/// Works out integers through variables that are not declared constant but never change.
class Evaluator {
public:
  explicit Evaluator(const ASTContext &context) : context_(context) {}

  std::optional<int64_t> integer(const Expr &written) {
    if (written.isValueDependent() || written.containsErrors() || --steps_ < 0) return std::nullopt;
    if (Expr::EvalResult result; written.EvaluateAsInt(result, context_))
      return result.Val.getInt().tryExtValue();
    const Expr &expression = *written.IgnoreParenImpCasts();
    if (!expression.getType()->isIntegerType()) return std::nullopt;
    if (const Expr *initializer = fixed_initializer(expression)) return integer(*initializer);
    if (const auto *operation = dyn_cast<BinaryOperator>(&expression))
      return arithmetic(*operation);
    return std::nullopt;
  }

  std::optional<int64_t> dimension(const Expr &size, int index) {
    if (const CXXConstructExpr *made = as_three_numbers(size)) return integer(*made->getArg(index));
    const Expr *initializer = --steps_ < 0 ? nullptr : fixed_initializer(without_copies(size));
    return initializer != nullptr ? dimension(*initializer, index) : std::nullopt;
  }

private:
  std::optional<int64_t> arithmetic(const BinaryOperator &operation) {
    const auto a = integer(*operation.getLHS());
    const auto b = integer(*operation.getRHS());
    // Small operands keep clear of the differences between C++'s integer types.
    if (!a || !b || !llvm::isUInt<15>(*a) || !llvm::isUInt<15>(*b)) return std::nullopt;
    switch (operation.getOpcode()) {
    case BO_Add: return *a + *b;
    case BO_Mul: return *a * *b;
    case BO_Div: return *b != 0 ? std::optional(*a / *b) : std::nullopt;
    default: return std::nullopt;
    }
  }

  const ASTContext &context_;
  int steps_ = 200; ///< ends `int n = n;`
};

bool writes(const Stmt *part) {
  if (const auto *binary = dyn_cast<BinaryOperator>(part)) return binary->isAssignmentOp();
  return isa<UnaryOperator>(part) && cast<UnaryOperator>(part)->isIncrementDecrementOp();
}

/// Calls such as `divide_up(n, 256)` and `min(a, b)` have no effects, though Clang cannot tell.
bool may_have_effects(const Ast &ast, const Expr &expression) {
  if (!expression.HasSideEffects(ast.context)) return false;
  return any_part(&expression, [&](const Stmt *part) {
    if (writes(part) || isa<CXXNewExpr, StmtExpr, LambdaExpr>(part)) return true;
    if (isa<Expr>(part) && cast<Expr>(part)->getType().isVolatileQualified()) return true;
    if (const auto *made = dyn_cast<CXXConstructExpr>(part))
      return made->getConstructor()->getParent()->getName() != "dim3";
    if (!isa<CallExpr>(part) || EffectReader(ast).of(part).is_pure()) return false;
    const FunctionDecl *callee = cast<CallExpr>(part)->getDirectCallee();
    return callee == nullptr || ast.place(callee->getLocation()) ||
           !contains(std::array{"size", "length", "min", "max", "ceil", "floor"},
                     callee->getNameAsString());
  });
}

std::optional<std::string> operand_text(const Ast &ast, const Expr &expression) {
  const auto span = ast.span(expression.getSourceRange());
  if (!span) return std::nullopt;
  const std::string text = ast.text(*span);
  const bool tight = isa<DeclRefExpr, MemberExpr, IntegerLiteral, ParenExpr, ArraySubscriptExpr,
                         CXXMemberCallExpr>(expression);
  return tight ? text : "(" + text + ")";
}

/// Each use of it is a read, or gives its address to an allocator.
bool is_own_allocation(ASTContext &context, const Expr &argument) {
  const auto *name = dyn_cast<DeclRefExpr>(argument.IgnoreImpCasts());
  const auto *pointer = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
  const auto *function =
      pointer != nullptr ? dyn_cast<FunctionDecl>(pointer->getDeclContext()) : nullptr;
  if (function == nullptr || !pointer->isLocalVarDecl() || !pointer->getType()->isPointerType() ||
      (pointer->hasInit() && pointer->getInit()->IgnoreParenCasts()->isNullPointerConstant(
                                 context, Expr::NPC_ValueDependentIsNotNull) == Expr::NPCK_NotNull))
    return false;
  const auto is_it = [&](const Stmt *node) {
    return isa<DeclRefExpr>(node) && cast<DeclRefExpr>(node)->getDecl() == pointer;
  };
  int uses = 0;
  int reads = 0;
  int allocations = 0;
  any_part(function->getBody(), [&](const Stmt *node) {
    uses += is_it(node) ? 1 : 0;
    if (const auto *read = dyn_cast<ImplicitCastExpr>(node);
        read != nullptr && read->getCastKind() == CK_LValueToRValue)
      reads += is_it(read->getSubExpr()->IgnoreParens()) ? 1 : 0;
    const auto *call = dyn_cast<CallExpr>(node);
    if (call != nullptr && call->getDirectCallee() != nullptr && call->getNumArgs() > 0 &&
        contains(
            std::array{"cudaMalloc", "cudaMallocManaged", "cudaMallocAsync", "cudaMallocPitch"},
            call->getDirectCallee()->getNameAsString()))
      if (const auto *address = dyn_cast<UnaryOperator>(call->getArg(0)->IgnoreParenCasts()))
        allocations +=
            address->getOpcode() == UO_AddrOf && is_it(address->getSubExpr()->IgnoreParens()) ? 1
                                                                                              : 0;
    return false;
  });
  return allocations > 0 && uses == reads + allocations;
}

Expression read_expression(const Ast &ast, const Expr &written) {
  Expression result{.value = Evaluator(ast.context).integer(written)};
  const Expr &expression =
      written.getType()->isRecordType() ? without_copies(written) : *written.IgnoreImplicit();
  if (isa<CXXDefaultArgExpr>(expression)) { // the 1 of a dim3
    result.literal = result.repeatable = result.value.has_value();
    return result;
  }
  const auto text = operand_text(ast, expression);
  // A float, as in `ceil(n / 256.0)`, is tested after the conversion that the launch makes of it.
  const bool converts = expression.getType()->isRealFloatingType();
  const QualType type =
      (converts ? written : expression).getType().getCanonicalType().getUnqualifiedType();
  result.text = (converts ? "(" + type.getAsString(ast.context.getPrintingPolicy()) + ")" : "") +
                text.value_or("");
  result.is_signed = type->isSignedIntegerOrEnumerationType();
  result.is_number = text && !may_have_effects(ast, expression) &&
                     (type->isIntegralOrEnumerationType() || type->isRealFloatingType());
  result.repeatable = result.is_number && type->isIntegralOrEnumerationType();
  // A conversion could make another pointer, or other members, of it.
  result.is_passed_as_is = text && !may_have_effects(ast, expression) && !type->isNullPtrType() &&
                           ast.context.hasSimilarType(type, written.getType()) &&
                           !isa<CXXConstructExpr, InitListExpr>(expression);
  result.literal =
      isa<IntegerLiteral, CXXBoolLiteralExpr>(expression) && expression.getBeginLoc().isFileID();
  return result;
}

SizeExpression read_size(const Ast &ast, const Expr &written) {
  SizeExpression size{.span = ast.span(written.getSourceRange()).value_or(Span{})};
  const Expr &object = without_copies(written);
  const auto text = operand_text(ast, object);
  const bool plain = text && !isa<CXXConstructExpr>(object) && !may_have_effects(ast, object);
  for (int i = 0; i < 3; ++i) {
    if (const CXXConstructExpr *made = as_three_numbers(written))
      size.dimensions[i] = read_expression(ast, *made->getArg(i));
    else
      size.dimensions[i] = {.text = text.value_or("") + "." + "xyz"[i],
                            .repeatable = plain,
                            .value = Evaluator(ast.context).dimension(written, i)};
  }
  return size;
}

bool is_statement(ASTContext &context, const Stmt &statement) {
  const DynTypedNodeList parents = context.getParents(statement);
  const Stmt *parent = parents.empty() ? nullptr : parents[0].get<Stmt>();
  if (isa_and_nonnull<ExprWithCleanups, CXXBindTemporaryExpr>(parent))
    return is_statement(context, *parent);
  if (const auto *loop = dyn_cast_or_null<ForStmt>(parent)) return loop->getBody() == &statement;
  return isa_and_nonnull<CompoundStmt, IfStmt, WhileStmt, DoStmt, CXXForRangeStmt, SwitchCase>(
      parent);
}

bool read_callee(const Ast &ast, const DeclRefExpr &callee, LaunchSite &site) {
  const auto name = ast.token(callee.getLocation());
  if (!name) return false;
  site.callee = {name->file, site.call.begin, name->end, name->line};
  if (const FunctionTemplateDecl *pattern =
          cast<FunctionDecl>(callee.getDecl())->getPrimaryTemplate()) {
    const TemplateParameterList &parameters = *pattern->getTemplateParameters();
    site.needs_the_call |=
        parameters.hasParameterPack() || callee.getNumTemplateArgs() < parameters.size();
  }
  if (!callee.hasExplicitTemplateArgs()) return true;
  const auto open = ast.token(callee.getLAngleLoc());
  if (!open) return false;
  // The closing bracket may be half of a `>>`, which has no place of its own.
  const size_t close = ast.texts.at(name->file).rfind('>', site.grid.span.begin);
  site.template_arguments = Span{name->file, open->end, close, name->line};
  return true;
}

} // namespace

LaunchSite read_launch_site(const Ast &ast, const CUDAKernelCallExpr &call) {
  LaunchSite site{.grid = read_size(ast, *call.getConfig()->getArg(0)),
                  .block = read_size(ast, *call.getConfig()->getArg(1)),
                  .shared_bytes = Evaluator(ast.context).integer(*call.getConfig()->getArg(2))};
  for (const Expr *argument : call.arguments()) {
    // A default is written elsewhere, so a guard here could not notice that it changed.
    const bool defaulted = isa<CXXDefaultArgExpr>(argument);
    site.arguments.push_back(defaulted ? Expression{} : read_expression(ast, *argument));
    site.arguments.back().own_allocation = is_own_allocation(ast.context, *argument);
    site.needs_the_call |= defaulted;
  }
  const auto first = ast.token(call.getBeginLoc());
  const auto last = ast.token(call.getEndLoc());
  const auto *callee = dyn_cast<DeclRefExpr>(call.getCallee()->IgnoreImpCasts());
  if (!first || !last || callee == nullptr || first->file != last->file) return site;
  site.call = {first->file, first->begin, last->end, first->line};
  const auto within = [&](const Span &part) {
    return part.file == site.call.file && site.call.begin < part.begin && part.end < site.call.end;
  };
  // A guard is evaluated first, so nothing in the launch may change what it reads.
  site.editable = within(site.grid.span) && within(site.block.span) &&
                  site.grid.span.end <= site.block.span.begin && read_callee(ast, *callee, site) &&
                  !any_part(&call, writes) && is_statement(ast.context, call) &&
                  ast.text(site.call).find('#') == std::string::npos;
  return site;
}

} // namespace spillway
