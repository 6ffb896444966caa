// Which of a function's variables matter: those that reach a store, a call with effects or the
// return value, directly or by steering one. The order of statements is ignored, so a variable that
// matters anywhere matters everywhere. A function's own shared memory is such a variable too.
#include "source/outline_reader.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

#include <set>
#include <span>

namespace spillway {
namespace {

using namespace clang;
using Variables = std::set<const VarDecl *>;

constexpr int worth_telling = 4; // float operations and loads; a call of a math function is as much

bool is_query(const FunctionDecl &function) {
  return !match("^(min|max|abs|make_.*|__fetch_builtin.*|__get_[xyz]|operator unsigned "
                "int|get_(global|local|group|num)_.*)$",
                function.getNameAsString())
              .empty();
}

/// A full expression, a declaration, or a jump.
struct Step {
  const Stmt *node = nullptr;
  Variables reads;
  Variables writes;
  std::set<unsigned>
      written_parameters; ///< in a callee: the pointers and references stored through
  bool has_effect = false;
  int work = 0;
  std::vector<int> steered_by; ///< the conditions around it
  bool matters = false;
};

class Dependences {
public:
  Dependences(const OutlineReader &reader, const FunctionDecl &function, int depth = 0)
      : reader_(reader), function_(function.getDefinition()), depth_(depth) {
    walk(function.getBody());
  }

  std::vector<UnusedWork> unused() {
    propagate();
    std::vector<UnusedWork> found;
    std::vector<bool> told(steps_.size());
    for (const auto &[node, first, end] : loops_) {
      const auto inside = std::span(steps_).subspan(first, end - first);
      const bool works =
          std::ranges::any_of(inside, [](const Step &step) { return step.work > 0; });
      if (!works || told[first] || std::ranges::any_of(inside, &Step::matters)) continue;
      std::fill(told.begin() + first, told.begin() + end, true);
      found.push_back({reader_.extent(node->getSourceRange()), true, results_of(inside)});
    }
    if (found.empty()) add_straight_code(found);
    for (UnusedWork &work : found) name_unread_shared(work);
    return found;
  }

private:
  struct LoopSteps {
    const Stmt *node;
    size_t first;
    size_t end;
  };

  /// Where the results go to shared memory, that is the news.
  void name_unread_shared(UnusedWork &work) const {
    Strings fed = work.variables;
    Strings shared;
    for (const Step &step : steps_)
      if (!step.matters && llvm::any_of(step.reads, [&](const VarDecl *one) {
            return one != nullptr && contains(fed, one->getNameAsString());
          }))
        for (const VarDecl *variable : step.writes)
          if (Strings &names = is_shared(*variable) ? shared : fed;
              !contains(names, variable->getNameAsString()))
            names.push_back(variable->getNameAsString());
    work.ends_in_shared = !shared.empty();
    if (work.ends_in_shared) work.variables = shared;
  }

  static Strings results_of(std::span<const Step> steps) {
    std::set<std::string> names;
    for (const Step &step : steps)
      if (step.work > 0)
        for (const VarDecl *variable : step.writes) names.insert(variable->getNameAsString());
    return {names.begin(), names.end()};
  }

  void add_straight_code(std::vector<UnusedWork> &found) const {
    std::vector<Step> idle;
    int work = 0;
    for (const Step &step : steps_)
      if (!step.matters && step.work > 0 && !step.writes.empty()) {
        idle.push_back(step);
        work += step.work;
      }
    if (work >= worth_telling)
      found.push_back(
          {reader_.extent(std::ranges::max_element(idle, {}, &Step::work)->node->getSourceRange()),
           false, results_of(idle)});
  }

  void propagate() {
    Variables mattering;
    for (bool changed = true; std::exchange(changed, false);)
      for (Step &step : llvm::reverse(steps_)) {
        step.matters |= step.has_effect || llvm::any_of(step.writes, [&](const VarDecl *v) {
                          return mattering.contains(v);
                        });
        if (!step.matters) continue;
        for (const VarDecl *variable : step.reads) changed |= mattering.insert(variable).second;
        for (int condition : step.steered_by)
          changed |= !std::exchange(steps_[condition].matters, true);
      }
  }

  /// Under a named constant, as in a template, the author means a build to drop what it does not
  /// need.
  static bool depends_on_template(const Stmt *condition) {
    bool depends = false;
    each_node(condition, [&](const Stmt &node) {
      depends |= isa<SubstNonTypeTemplateParmExpr, DeclRefExpr, UnaryExprOrTypeTraitExpr>(node);
    });
    return depends;
  }

  void walk(const Stmt *node) {
    if (node == nullptr || isa<NullStmt>(node)) return;
    if (const auto *label = dyn_cast<SwitchCase>(node)) return walk(label->getSubStmt());
    if (isa<CompoundStmt, AttributedStmt, LabelStmt>(node)) {
      for (const Stmt *child : node->children()) walk(child);
    } else if (isa<IfStmt, SwitchStmt, ForStmt, WhileStmt, DoStmt>(node)) {
      walk_control(*node);
    } else {
      Step step{.node = node, .steered_by = conditions_};
      step.has_effect = !isa<Expr, DeclStmt, ReturnStmt, BreakStmt, ContinueStmt>(node);
      step.matters = isa<ReturnStmt>(node);
      each_node(node, [&](const Stmt &part) { note(part, step); });
      steps_.push_back(std::move(step));
      if (isa<BreakStmt, ContinueStmt>(node)) jumps_.push_back(static_cast<int>(steps_.size()) - 1);
    }
  }

  static const Expr *condition_of(const Stmt &node) {
    if (const auto *branch = dyn_cast<IfStmt>(&node)) return branch->getCond();
    if (const auto *branch = dyn_cast<SwitchStmt>(&node)) return branch->getCond();
    if (const auto *loop = dyn_cast<ForStmt>(&node)) return loop->getCond();
    if (const auto *loop = dyn_cast<WhileStmt>(&node)) return loop->getCond();
    return cast<DoStmt>(node).getCond();
  }

  void walk_control(const Stmt &node) {
    const Expr *condition = condition_of(node);
    const size_t loop = loops_.size();
    const size_t first = steps_.size();
    const bool loops = !isa<IfStmt, SwitchStmt>(node) && reader_.constant(condition) != 0;
    if (loops) loops_.push_back({&node, first, 0});
    // `if constexpr` drops its other arm from an instantiation, and with it the uses there.
    const auto *branch = dyn_cast<IfStmt>(&node);
    if (branch != nullptr && branch->isConstexpr()) everything_matters();
    walk(condition);
    if (condition != nullptr) conditions_.push_back(static_cast<int>(steps_.size()) - 1);
    const Stmt *skipped = depends_on_template(condition) ? nullptr : reader_.arm_never_taken(node);
    for (const Stmt *child : node.children())
      if (child != condition && child != skipped) walk(child);
    if (condition != nullptr) conditions_.pop_back();
    if (loops) loops_[loop].end = steps_.size();
    if (branch != nullptr) return;
    // A jump steers all that it can skip.
    for (Step &step : std::span(steps_).subspan(first))
      for (int jump : jumps_)
        if (std::cmp_greater_equal(jump, first)) step.steered_by.push_back(jump);
  }

  void everything_matters() {
    for (Step &step : steps_) step.has_effect = true;
  }

  static bool is_shared(const VarDecl &variable) {
    return variable.hasAttr<CUDASharedAttr>() ||
           variable.getType().getAddressSpace() == LangAS::opencl_local;
  }

  /// And not one that a lambda has captured.
  bool is_own(const VarDecl *variable) const {
    return variable != nullptr && variable->getParentFunctionOrMethod() == function_;
  }

  /// Whether nothing but this function can read it.
  bool is_private(const VarDecl *variable) const {
    if (!is_own(variable) || variable->getType()->isReferenceType() ||
        variable->getType().isVolatileQualified() || variable->hasAttr<UnusedAttr>())
      return false;
    return is_shared(*variable)
               ? depth_ == 0 && variable->isLocalVarDecl() && !variable->hasExternalStorage()
               : variable->hasLocalStorage();
  }

  void note_write(const Expr &changed, Step &step) const {
    const auto [variable, within] = base_of(changed);
    const auto *parameter = dyn_cast_or_null<ParmVarDecl>(variable);
    if (variable != nullptr) step.writes.insert(variable);
    if (within && is_private(variable)) return;
    const QualType type = parameter != nullptr ? parameter->getType() : QualType();
    if (depth_ > 0 && is_own(parameter) &&
        (within ? type->isReferenceType()
                : type->isPointerType() && type->getPointeeType()->isArithmeticType()))
      step.written_parameters.insert(parameter->getFunctionScopeIndex());
    else
      step.has_effect = true;
  }

  void note(const Stmt &part, Step &step) const {
    if (const auto *declarations = dyn_cast<DeclStmt>(&part)) {
      for (const Decl *declared : declarations->decls())
        if (const auto *variable = dyn_cast<VarDecl>(declared)) {
          step.writes.insert(variable);
          step.has_effect |= !is_private(variable);
        }
      return;
    }
    const auto *expression = dyn_cast<Expr>(&part);
    if (expression == nullptr) return;
    if (const auto *name = dyn_cast<DeclRefExpr>(&part))
      step.reads.insert(dyn_cast<VarDecl>(name->getDecl()));
    step.has_effect |= expression->getType().isVolatileQualified() ||
                       expression->containsErrors() ||
                       isa<LambdaExpr, CXXNewExpr, CXXDeleteExpr, AtomicExpr>(part) ||
                       (isa<ExplicitCastExpr>(part) && expression->getType()->isVoidType());
    if (const Expr *changed = changed_by(part)) {
      note_write(*changed, step);
    } else if (const auto *call = dyn_cast<CallExpr>(&part)) {
      note_call(*call, step);
    } else if (const auto *made = dyn_cast<CXXConstructExpr>(&part)) {
      step.has_effect |= !made->getConstructor()->isTrivial();
    }
    if (const auto *binary = dyn_cast<BinaryOperator>(&part);
        binary != nullptr && binary->getOpcode() != BO_Assign && !is_constant(*binary))
      step.work += binary->getType()->hasFloatingRepresentation() ||
                           ((binary->isMultiplicativeOp() || binary->isCompoundAssignmentOp()) &&
                            in_loop_body(step))
                       ? 1
                       : 0;
    if (isa<ArraySubscriptExpr>(part) && !base_of(*expression).second) ++step.work;
  }

  /// The compiler works it out, and may use it where no step sees that: in a type.
  bool is_constant(const Expr &expression) const {
    return !expression.isValueDependent() && !expression.containsErrors() &&
           expression.isEvaluatable(reader_.ast.context);
  }

  /// Integer arithmetic is work only where it repeats, and is not the loop's own counting.
  bool in_loop_body(const Step &step) const {
    const auto open = std::ranges::find(loops_.rbegin(), loops_.rend(), size_t{0}, &LoopSteps::end);
    if (open == loops_.rend()) return false;
    const auto *counted = dyn_cast<ForStmt>(open->node);
    return counted == nullptr ||
           (step.node != counted->getInc() && step.node != counted->getInit());
  }

  /// A pointer that is passed on as it is gives no sign of where it points.
  void note_write_through(const Expr &argument, Step &step) const {
    const Expr &bare = *argument.IgnoreParenImpCasts();
    if (bare.getType()->isPointerType() && !isa<UnaryOperator, BinaryOperator>(bare))
      step.has_effect = true;
    else
      note_write(bare, step);
  }

  void note_call(const CallExpr &call, Step &step) const {
    constexpr int deepest = 3;
    const FunctionDecl *callee = call.getDirectCallee();
    if (callee != nullptr && !reader_.is_users(callee)) {
      step.has_effect |= !is_math(*callee) && !is_query(*callee);
      step.work += is_math(*callee) ? worth_telling : 0;
    } else if (callee == nullptr || depth_ == deepest || callee->isVariadic() ||
               call.getNumArgs() < callee->getNumParams()) {
      step.has_effect = true;
    } else {
      const Dependences inside(reader_, *callee, depth_ + 1);
      for (const Step &one : inside.steps_) {
        step.has_effect |= one.has_effect;
        for (const unsigned parameter : one.written_parameters)
          note_write_through(*call.getArg(call.getNumArgs() - callee->getNumParams() + parameter),
                             step);
        step.work += inside.loops_.empty() ? one.work : one.work * worth_telling;
      }
    }
  }

  const OutlineReader &reader_;
  const FunctionDecl *function_;
  int depth_;
  std::vector<Step> steps_;
  std::vector<LoopSteps> loops_;
  std::vector<int> conditions_;
  std::vector<int> jumps_;
};

} // namespace

bool is_math(const clang::FunctionDecl &function) {
  return !match("^(__|native_|half_)?(a?(sin|cos|tan)(h|2|pi)?|exp(2|10|m1)?|log(2|10|1p)?|r?sqrt|"
                "r?cbrt|pow|r?hypot|erfc?|[lt]gamma|fabs|fm(a|in|ax|od)|floor|ceil|fdivide|mad|dot)"
                "f?$",
                function.getNameAsString())
              .empty();
}

std::vector<UnusedWork> find_unused_work(const OutlineReader &reader,
                                         const FunctionDecl &function) {
  return Dependences(reader, function).unused();
}

} // namespace spillway
