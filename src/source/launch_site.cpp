#include "source/effects.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/ParentMapContext.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>

namespace spillway {
namespace {

using namespace clang;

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

/// Calls such as `divide_up(n, 256)` have no effects, though Clang cannot tell.
bool may_have_effects(const Ast &ast, const Expr &expression) {
  if (!expression.HasSideEffects(ast.context)) return false;
  const bool has_closure = any_node(&expression, [](const Stmt &part) {
    const auto *record =
        isa<Expr>(part) ? cast<Expr>(part).getType()->getAsCXXRecordDecl() : nullptr;
    return record != nullptr && record->isLambda();
  });
  return has_closure || !EffectReader(ast).of(&expression).is_pure();
}

std::optional<Dim3> block_of(const ASTContext &context, const Expr &written) {
  Dim3 block{};
  for (int d = 0; d < 3; ++d) {
    block[d] = Evaluator(context).dimension(written, d).value_or(0);
    if (block[d] < 1 || block[d] > INT16_MAX) return std::nullopt;
  }
  return block;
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

bool is_in_device_code(ASTContext &context, const DynTypedNode &node) {
  if (const auto *function = node.get<FunctionDecl>()) {
    const auto *device = function->getAttr<CUDADeviceAttr>();
    if (function->hasAttr<CUDAGlobalAttr>() || (device != nullptr && !device->isImplicit()))
      return true;
  }
  const DynTypedNodeList parents = context.getParents(node);
  return !parents.empty() && is_in_device_code(context, parents[0]);
}

/// Whether a function beside the kernel, with the head of its definition, is there in every build
/// that has the site, and takes the call as the kernel does.
bool reaches_a_neighbour(const Ast &ast, const CUDAKernelCallExpr &call, const DeclRefExpr &callee,
                         bool precedes_definition) {
  const FunctionDecl &definition = written_definition(*call.getDirectCallee());
  const FunctionDecl &first = *definition.getFirstDecl();
  // A copy of a default would not follow when the kernel's changes.
  const bool takes_default =
      llvm::any_of(call.arguments(), [](const Expr *one) { return isa<CXXDefaultArgExpr>(one); });
  const FunctionTemplateDecl *pattern = definition.getDescribedFunctionTemplate();
  const bool has_defaults_elsewhere =
      &first != &definition &&
      (definition.getMinRequiredArguments() < definition.getNumParams() ||
       (pattern != nullptr && pattern->getTemplateParameters()->getMinRequiredArguments() <
                                  pattern->getTemplateParameters()->size()));
  const bool has_prototype = !first.isLocalExternDecl() &&
                             !ast.may_be_left_out(first.getLocation(), call.getBeginLoc()) &&
                             ast.token_after(first.getEndLoc(), tok::semi);
  return !takes_default && !has_defaults_elsewhere &&
         !isa<UsingShadowDecl>(callee.getFoundDecl()) &&
         !ast.may_be_left_out(definition.getLocation(), call.getBeginLoc()) &&
         (!precedes_definition || has_prototype) &&
         !is_in_device_code(ast.context, DynTypedNode::create(call));
}

/// The span of `marks` if they are the tokens that start at `offset`.
std::optional<Span> marks_at(const Ast &ast, const Span &call, size_t offset,
                             std::string_view marks) {
  const std::string rest = ast.text({call.file, offset, call.end});
  std::string seen;
  for (const Token &token : tokenize(rest)) {
    seen += token.text;
    if (seen == marks)
      return Span{call.file, offset, offset + token.offset + token.text.size(), call.line};
  }
  return std::nullopt;
}

/// False unless only commas stand between its parts: a macro that is empty here may add one.
bool read_configuration(const Ast &ast, const CUDAKernelCallExpr &call, LaunchSite &site) {
  for (const Expr *part : call.getConfig()->arguments()) {
    if (isa<CXXDefaultArgExpr>(part)) break;
    const auto span = ast.span(part->getSourceRange());
    if (!span || span->file != site.call.file || span->begin < site.name.end ||
        span->end > site.call.end)
      return false;
    if (!site.configuration.empty()) {
      const auto comma = marks_at(ast, site.call, site.configuration.back().end, ",");
      if (!comma || comma->end > span->begin ||
          !tokenize(ast.text({span->file, comma->end, span->begin})).empty())
        return false;
    }
    site.configuration.push_back(*span);
  }
  const size_t grid = site.configuration.at(0).begin;
  const std::string &text = ast.texts.at(site.call.file);
  const size_t open = text.rfind("<<<", grid);
  const auto closing = marks_at(ast, site.call, site.configuration.back().end, ">>>(");
  if (open == text.npos || open < site.name.end || !closing ||
      !tokenize(text.substr(open + 3, grid - open - 3)).empty())
    return false;
  site.opening = {site.call.file, text.find_last_not_of(" \t", open - 1) + 1, grid, site.call.line};
  site.closing = *closing;
  return ast.text({site.call.file, site.call.begin, closing->end}).find('#') == text.npos;
}

/// False if the order matters and cannot be kept.
bool read_order(const Ast &ast, const CUDAKernelCallExpr &call, LaunchSite &site) {
  const auto has_effects = [&](const Expr *part) { return may_have_effects(ast, *part); };
  if (llvm::none_of(call.getConfig()->arguments(), has_effects) &&
      llvm::none_of(call.arguments(), has_effects))
    return true;
  site.ordered_until = ast.token_after(call.getEndLoc(), tok::semi);
  // A temporary in the configuration must outlive the launch.
  return site.ordered_until && is_statement(ast.context, call) &&
         !any_node(call.getConfig(),
                   [](const Stmt &part) { return isa<CXXBindTemporaryExpr>(part); });
}

} // namespace

LaunchSite read_launch_site(const Ast &ast, const CUDAKernelCallExpr &call) {
  const Expr &shared = *call.getConfig()->getArg(2);
  const auto *literal = dyn_cast<IntegerLiteral>(shared.IgnoreParenImpCasts());
  LaunchSite site{
      .precedes_definition = ast.context.getSourceManager().isBeforeInTranslationUnit(
          call.getBeginLoc(), written_definition(*call.getDirectCallee()).getLocation()),
      .asks_for_shared =
          !isa<CXXDefaultArgExpr>(shared) && (literal == nullptr || !literal->getValue().isZero() ||
                                              literal->getLocation().isMacroID()),
      .block = block_of(ast.context, *call.getConfig()->getArg(1)),
      .shared_bytes = Evaluator(ast.context).integer(shared)};
  site.most_threads = site.block ? volume(*site.block) : 0;
  const auto first = ast.token(call.getBeginLoc());
  const auto last = ast.token(call.getEndLoc());
  const auto *callee = dyn_cast<DeclRefExpr>(call.getCallee()->IgnoreImpCasts());
  const auto name = callee != nullptr ? ast.token(callee->getLocation()) : std::nullopt;
  if (!first || !last || !name || first->file != last->file) return site;
  site.name = *name;
  site.call = {first->file, first->begin, last->end, first->line};
  site.editable = reaches_a_neighbour(ast, call, *callee, site.precedes_definition) &&
                  read_configuration(ast, call, site) && read_order(ast, call, site);
  return site;
}

} // namespace spillway
