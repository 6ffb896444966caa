#include "source/launch_site.h"

#include "source/effects.h"
#include "source/other_builds.h"
#include "source/wrapper_arguments.h"
#include "source/wrapper_head.h"
#include "source/written_call.h"
#include "support/require.h"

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
  return has_closure || !EffectReader::is_pure(ast, expression);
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

const FunctionDecl &definition_of(const DeclRefExpr &kernel) {
  return written_definition(*cast<FunctionDecl>(kernel.getDecl()));
}

bool precedes(const Ast &ast, SourceLocation location, const FunctionDecl &definition) {
  const SourceManager &sources = ast.context.getSourceManager();
  return sources.isBeforeInTranslationUnit(sources.getFileLoc(location), definition.getLocation());
}

bool has_defaults_elsewhere(const FunctionDecl &definition) {
  const FunctionTemplateDecl *pattern = definition.getDescribedFunctionTemplate();
  return !definition.isFirstDecl() &&
         (definition.getMinRequiredArguments() < definition.getNumParams() ||
          (pattern != nullptr && pattern->getTemplateParameters()->getMinRequiredArguments() <
                                     pattern->getTemplateParameters()->size()));
}

/// A function beside the kernel, with the head of its definition, must be there in every build that
/// has the site, and take the call as the kernel does.
void require_neighbour(const Ast &ast, const CallExpr &call, const DeclRefExpr &kernel,
                       LaunchSite &site) {
  const FunctionDecl &definition = definition_of(kernel);
  const FunctionDecl &first = *definition.getFirstDecl();
  // A copy of a default would not follow when the kernel's changes.
  require(llvm::none_of(call.arguments(), llvm::IsaPred<CXXDefaultArgExpr>) &&
              !has_defaults_elsewhere(definition),
          "takes a default argument");
  require(!isa<UsingShadowDecl>(kernel.getFoundDecl()), "finds the kernel through a `using`");
  require(!is_in_device_code(ast.context, DynTypedNode::create(call)), "is in device code");
  // Another build may use a macro anywhere after its definition.
  const SourceLocation written = ast.context.getSourceManager().getSpellingLoc(call.getEndLoc());
  site.precedes_definition = !definition.isFirstDecl() && precedes(ast, written, definition);
  for (const SourceLocation user : {call.getEndLoc(), written}) {
    require(!ast.may_be_left_out(definition.getLocation(), user),
            "is in builds that may lack this definition");
    require(!site.precedes_definition ||
                (!first.isLocalExternDecl() && !ast.may_be_left_out(first.getLocation(), user) &&
                 ast.token_after(first.getEndLoc(), tok::semi)),
            "comes before the kernel's definition, and after no plain prototype");
  }
}

void read_name(const WrittenCall &written, const DeclRefExpr &kernel, LaunchSite &site) {
  const auto name = written.token(kernel.getLocation());
  const auto whole = written.part(kernel.getSourceRange());
  require(name && whole, "is put together by a macro");
  site.setting = written.setting;
  site.call = written.whole;
  site.name = *name;
  site.kernel = *whole;
}

constexpr const char *varying_parts = "has parts that a macro or an `#if` may add to";

/// Only commas may stand between its parts: a macro that is empty here may add one.
void read_configuration(const Ast &ast, const WrittenCall &written, const CallExpr &configuration,
                        LaunchSite &site) {
  for (const Expr *part : configuration.arguments()) {
    if (isa<CXXDefaultArgExpr>(part)) break;
    const auto span = written.part(part->getSourceRange());
    const bool is_first = site.configuration.empty();
    require(span && written.has_only(is_first ? site.kernel.end : site.configuration.back().end,
                                     span->begin, is_first ? "<<<" : ","),
            varying_parts);
    site.configuration.push_back(*span);
  }
  const size_t grid = site.configuration.at(0).begin;
  const std::string &text = ast.texts.at(site.call.file);
  const size_t open = text.rfind("<<<", grid);
  const auto closing = written.marks_at(site.configuration.back().end, ">>>(");
  require(open != text.npos && open >= site.kernel.end && closing, varying_parts);
  const std::string head = ast.text({site.call.file, site.call.begin, closing->end});
  require(head.find('#') == text.npos &&
              !mentions(head.substr(open - site.call.begin), "__VA_ARGS__"),
          varying_parts);
  site.opening = {site.call.file, text.find_last_not_of(" \t", open - 1) + 1, grid, site.call.line};
  site.closing = *closing;
}

/// No argument's effects can change its value: it reads only locals that never change.
bool is_settled(const Ast &ast, const Expr &part) {
  return !may_have_effects(ast, part) && !any_node(&part, [](const Stmt &node) {
    const auto *name = dyn_cast<DeclRefExpr>(&node);
    const auto *variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
    const auto *unary = dyn_cast<UnaryOperator>(&node);
    const auto *member = dyn_cast<MemberExpr>(&node);
    return isa<CallExpr, ArraySubscriptExpr>(node) || (member != nullptr && member->isArrow()) ||
           (unary != nullptr && unary->getOpcode() == UO_Deref) ||
           (variable != nullptr && !never_changes(*variable));
  });
}

void read_order(const Ast &ast, const WrittenCall &written, const CUDAKernelCallExpr &call,
                LaunchSite &site) {
  const auto has_effects = [&](const Expr *part) { return may_have_effects(ast, *part); };
  const auto parts = call.getConfig()->arguments();
  if (llvm::all_of(parts, [&](const Expr *part) { return is_settled(ast, *part); }) ||
      (llvm::none_of(parts, has_effects) && llvm::none_of(call.arguments(), has_effects)))
    return;
  require(is_statement(ast.context, call), "has effects, and is part of an expression");
  require(!any_node(call.getConfig(), llvm::IsaPred<CXXBindTemporaryExpr>),
          "has a temporary object in its configuration, which must outlive it");
  const auto whole = ast.other_builds().text_around(call.getSourceRange());
  require(!call.getBeginLoc().isMacroID() || (whole && ast.other_builds().doubt(*whole).empty()),
          "has effects, and another build's macro may make it part of an expression");
  site.ordered_until = written.semicolon().value_or(site.call.after());
}

/// Of `large ? 512 : 256`, the larger. 0 where nothing is known.
int64_t most_threads_in(const ASTContext &context, const Expr &block) {
  const CXXConstructExpr *made = as_three_numbers(block);
  const Expr &threads = made != nullptr ? *made->getArg(0) : block;
  const auto *choice = dyn_cast<ConditionalOperator>(threads.IgnoreParenImpCasts());
  if (choice == nullptr) return Evaluator(context).integer(threads).value_or(0);
  return std::max(most_threads_in(context, *choice->getTrueExpr()),
                  most_threads_in(context, *choice->getFalseExpr()));
}

void read_sizes(const ASTContext &context, const Expr *block, const Expr *shared,
                LaunchSite &site) {
  if (block != nullptr) site.block = block_of(context, *block);
  if (block != nullptr && block->getType()->isIntegerType())
    if (const auto threads = Evaluator(context).integer(*block)) site.block = {*threads, 1, 1};
  site.most_threads = site.block         ? volume(*site.block)
                      : block != nullptr ? most_threads_in(context, *block)
                                         : 0;
  if (shared == nullptr) return;
  const auto *literal = dyn_cast<IntegerLiteral>(shared->IgnoreParenImpCasts());
  const SourceManager &sources = context.getSourceManager();
  // A launch in a macro's body has its own literals there.
  const auto is_within = [&](SourceLocation location) {
    const SourceLocation written = sources.getSpellingLoc(location);
    return sources.getFileOffset(written) > site.call.begin &&
           sources.getFileOffset(written) < site.call.end;
  };
  site.asks_for_shared =
      !isa<CXXDefaultArgExpr>(shared) &&
      (literal == nullptr || !literal->getValue().isZero() ||
       (literal->getLocation().isMacroID() && !is_within(literal->getLocation())));
  site.shared_bytes = Evaluator(context).integer(*shared);
}

std::optional<int> width_argument_of(const CUDAKernelCallExpr &call) {
  const Expr *size = call.getConfig()->getArg(1);
  if (const Expr *initializer = fixed_initializer(without_copies(*size))) size = initializer;
  const CXXConstructExpr *made = as_three_numbers(*size);
  const VarDecl *width = made != nullptr ? variable_named(made->getArg(0)) : nullptr;
  if (width == nullptr || !never_changes(*width)) return std::nullopt;
  for (const auto [position, argument] : llvm::enumerate(call.arguments()))
    if (variable_named(argument) == width) return position;
  return std::nullopt;
}

/// The launcher would deduce what a wrapper's call leaves to a default.
bool leaves_deducible_argument(const Ast &ast, const DeclRefExpr &kernel) {
  const FunctionDecl &definition = definition_of(kernel);
  const FunctionTemplateDecl *pattern = definition.getDescribedFunctionTemplate();
  if (pattern == nullptr) return false;
  const auto list = ast.span(definition.getParametersSourceRange());
  const ArrayRef<NamedDecl *> all = pattern->getTemplateParameters()->asArray();
  return llvm::any_of(all.drop_front(std::min<size_t>(kernel.getNumTemplateArgs(), all.size())),
                      [&](const NamedDecl *one) {
                        return !one->isParameterPack() && definition.getNumParams() > 0 &&
                               (!list || mentions(ast.text(*list), one->getName()));
                      });
}

/// The wrapper's name and the kernel's argument, which the edit takes out.
void read_wrapped_parts(const Ast &ast, const WrittenCall &written, const CallExpr &call,
                        size_t position, LaunchSite &site) {
  std::vector<Span> parts;
  for (const Expr *argument : llvm::ArrayRef(call.getArgs(), position + 1)) {
    const auto span = written.part(argument->getSourceRange());
    require(span && (parts.empty() || written.has_only(parts.back().end, span->begin, ",")),
            varying_parts);
    parts.push_back(*span);
  }
  const auto callee = written.part(call.getCallee()->getSourceRange());
  require(callee && written.has_only(callee->end, parts[0].begin, "("), varying_parts);
  const std::string &text = ast.texts.at(site.call.file);
  const auto comma = written.marks_at(parts.back().end, ",");
  site.opening = {site.call.file, site.call.begin, written.marks_at(callee->end, "(")->end,
                  site.call.line};
  site.closing = parts.back();
  if (comma)
    site.closing.end = text.find_first_not_of(" \t", comma->end);
  else if (position > 0)
    site.closing.begin = parts[position - 1].end;
  require((comma || site.closing.end + 1 == site.call.end) &&
              ast.text({site.call.file, site.call.begin, site.closing.end}).find('#') == text.npos,
          varying_parts);
}

/// The launcher names `cudaLaunchConfig_t`, and lets only a launch without clusters through.
void require_plain_extended_launch(const Ast &ast, const CallExpr &call,
                                   const FunctionDecl &definition, const LaunchSite &site) {
  const auto home = ast.place(definition.getLocation());
  require(home && !ast.may_be_left_out(call.getEndLoc(), definition.getLocation()) &&
              (home->file == site.call.file ||
               ast.context.getSourceManager().isInMainFile(definition.getLocation())),
          "is not in every build that has the kernel, which may lack `cudaLaunchKernelEx`");
  const std::string before = ast.text({site.call.file, 0, site.call.begin});
  const size_t start = before.rfind("\n}"); // of the function before
  const std::string own = before.substr(start == before.npos ? 0 : start);
  require(match("cudaLaunchAttribute[A-Z]", replaced(own, overlap_attribute, "")).empty(),
          "has an attribute, such as a cluster, that another kernel or grid might not suit");
}

/// The argument that is a part of the configuration, unless that is a member of one.
const Expr *argument_for(const CallExpr &call, const LaunchWrapper &wrapper,
                         const std::optional<LaunchWrapper::Part> &part) {
  if (!part || !part->member.empty()) return nullptr;
  return call.getArg(part->input + (part->input >= wrapper.kernel_position ? 1 : 0));
}

std::shared_ptr<const LaunchWrapper> wrapper_of(const Ast &ast, const CallExpr &call,
                                                const DeclRefExpr &kernel, size_t position) try {
  return std::make_shared<LaunchWrapper>(
      read_wrapper(ast, *call.getDirectCallee(), position, definition_of(kernel)));
} catch (const Refusal &deed) {
  throw Refusal("goes through `{}`, which {}", call.getDirectCallee()->getNameAsString(),
                deed.what());
}

} // namespace

LaunchSite read_launch_site(const Ast &ast, const CUDAKernelCallExpr &call,
                            const DeclRefExpr &kernel) {
  const CallExpr &configuration = *call.getConfig();
  LaunchSite site;
  try {
    const WrittenCall written(ast, call.getSourceRange(),
                              {kernel.getLocation(), configuration.getEndLoc()});
    read_name(written, kernel, site);
    require(site.kernel.begin == site.call.begin, "names the kernel in parentheses");
    require_neighbour(ast, call, kernel, site);
    read_configuration(ast, written, configuration, site);
    read_order(ast, written, call, site);
  } catch (const Refusal &refusal) {
    site.obstacle = refusal.what();
  }
  read_sizes(ast.context, configuration.getArg(1), configuration.getArg(2), site);
  site.width_argument = width_argument_of(call);
  return site;
}

LaunchSite read_wrapped_site(const Ast &ast, const CallExpr &call, const DeclRefExpr &kernel,
                             size_t position) {
  LaunchSite site;
  try {
    site.wrapper = wrapper_of(ast, call, kernel, position);
    const WrittenCall written(ast, call.getSourceRange(), {kernel.getLocation()});
    read_name(written, kernel, site);
    require_neighbour(ast, call, kernel, site);
    const auto *callee = dyn_cast<DeclRefExpr>(call.getCallee()->IgnoreImpCasts());
    require(callee != nullptr && !callee->hasExplicitTemplateArgs() &&
                !leaves_deducible_argument(ast, kernel) &&
                !isa<ExplicitCastExpr>(call.getArg(position)->IgnoreParenImpCasts()),
            "chooses its template arguments in a way that a function's call would not");
    require(!site.precedes_definition &&
                !precedes(ast, call.getEndLoc(), written_definition(*call.getDirectCallee())),
            "comes before the definition of the kernel or of its wrapper");
    if (site.wrapper->takes_attributes)
      require_plain_extended_launch(ast, call, definition_of(kernel), site);
    else
      require(!may_change_arguments(ast, call),
              "passes a variable by reference, which its wrapper may change before it launches");
    read_wrapped_parts(ast, written, call, position, site);
  } catch (const Refusal &refusal) {
    site.obstacle = refusal.what();
  }
  if (const auto &wrapper = site.wrapper)
    read_sizes(ast.context, argument_for(call, *wrapper, wrapper->block),
               argument_for(call, *wrapper, wrapper->shared), site);
  return site;
}

} // namespace spillway
