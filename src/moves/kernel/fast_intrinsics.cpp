// Where float functions and divisions could take the hardware's approximate forms, and where
// divisions of doubles could share a reciprocal. A build in which a typedef or a template makes
// them doubles keeps its precision: there the patch leaves the choice to an overload.
//
//   expf(x) / y      becomes      __fdividef(__expf(x), y)
#include "moves/kernel/rewrite.h"
#include "source/effects.h"
#include "source/other_builds.h"

namespace spillway {
namespace {

using namespace clang;

constexpr std::array with_intrinsic{"sin", "cos",  "tan",   "exp", "exp10",
                                    "log", "log2", "log10", "pow", "sqrt"};

// Each function is a way of its own, so that the search can keep `exp` and drop `sin`.
constexpr int by_intrinsic = with_intrinsic.size();
constexpr int as_reciprocal = by_intrinsic + 1;

int way_of(const std::string &function) {
  return static_cast<int>(std::ranges::find(with_intrinsic, function) - with_intrinsic.begin());
}

class FastFloats {
public:
  explicit FastFloats(const ParsedFunction &function)
      : function_(function), reading_(function.reading), reader_(reading_.reader),
        ast_(function.ast), routine_(function.routine), parents_(reading_.parents) {}

  std::optional<Rewrite> find(const Stmt &node) const {
    const auto *expression = dyn_cast<Expr>(&node);
    if (expression == nullptr || expression->containsErrors() || expression->isValueDependent() ||
        !expression->getType()->isRealFloatingType() || expression->isEvaluatable(ast_.context))
      return std::nullopt;
    if (const auto *call = dyn_cast<CallExpr>(expression)) return of_call(*call);
    const auto *binary = dyn_cast<BinaryOperator>(expression);
    if (binary == nullptr || (binary->getOpcode() != BO_Div && binary->getOpcode() != BO_DivAssign))
      return std::nullopt;
    return gives_float(*binary) ? of_division(*binary) : by_reciprocal(*binary);
  }

private:
  bool opencl() const { return !function_.dialect.has_overloads; }

  bool is_fixed(const Expr &expression) const {
    return ast_.other_builds().type_of(expression) == Firmness::fixed;
  }

  /// `expf`, unlike `exp`, is of floats whatever it is given.
  bool is_always_float(const CallExpr &call) const {
    return is_fixed(call) || call.getDirectCallee()->getName().ends_with('f');
  }

  bool can_overload() const {
    return !opencl() && reading_.body.start && reading_.function.getDeclName().isIdentifier();
  }

  std::string helper_name(const std::string &job) const {
    return unused_name(ast_.texts, fmt::format("{}_{}", reading_.function.getNameAsString(), job));
  }

  /// Adds an overload that is approximate for floats, beside a template for all other types.
  Rewrite overloaded(Rewrite made, const std::string &general, const std::string &fast) const {
    made.helpers = {function_.with_cpp_linkage(general), function_.with_cpp_linkage(fast)};
    return made;
  }

  std::optional<Rewrite> by_overload(const CallExpr &call, const std::string &name,
                                     const Span &callee) const {
    if (!can_overload() || call.getNumArgs() != 1) return std::nullopt;
    const std::string description = fmt::format("approximate `{}`", name);
    if (const auto slash = dividing_by(call)) // CUDA overloads this one itself
      return Rewrite{{}, way_of(name), description, callee, {{*slash, "*"}, {callee, "rsqrt"}}};
    const std::string helper = helper_name(name);
    const std::string head = function_.helper_head();
    return overloaded(
        {{}, way_of(name), description, callee, {{callee, helper}}},
        fmt::format("template <typename X> // only floats are approximate\n"
                    "{0} auto {1}(X x) -> decltype({2}(x)) {{ return {2}(x); }}\n",
                    head, helper, ast_.text(callee)),
        fmt::format("{} float {}(float x) {{ return {}; }}\n", head, helper,
                    name == "sqrt" ? "__fdividef(1.0f, rsqrtf(x))" : "__" + name + "f(x)"));
  }

  Rewrite by_overload(const BinaryOperator &division, Rewrite made) const {
    const auto type_of = [&](const Expr *operand) -> std::string {
      const QualType type =
          operand->IgnoreImpCasts()->getType().getCanonicalType().getUnqualifiedType();
      return type->isBuiltinType() && type->isIntegerType()
                 ? type.getAsString(ast_.context.getPrintingPolicy())
                 : "float";
    };
    const std::string helper = helper_name("divide");
    const std::string head = function_.helper_head();
    return overloaded(
        std::move(made),
        fmt::format("template <typename X, typename D> // only floats are approximate\n"
                    "{} auto {}(X x, D d) -> decltype(x / d) {{ return x / d; }}\n",
                    head, helper),
        fmt::format("{} float {}({} x, {} d) {{ return __fdividef((float)x, (float)d); }}\n", head,
                    helper, type_of(division.getLHS()), type_of(division.getRHS())));
  }

  /// CUDA's intrinsics also take a double that is one only by promotion.
  bool gives_float(const Expr &expression) const {
    const auto is_promoted = [&](const Promotion &one) {
      return one.island.holds(reader_.location(expression.getExprLoc()));
    };
    return expression.getType()->isSpecificBuiltinType(BuiltinType::Float) ||
           (!opencl() && expression.getType()->isSpecificBuiltinType(BuiltinType::Double) &&
            std::ranges::any_of(routine_.promotions, is_promoted));
  }

  /// Without its `f`; empty unless it is the library's and has an approximate form.
  std::string function_of(const Expr &expression) const {
    const auto *call = dyn_cast<CallExpr>(expression.IgnoreParenImpCasts());
    const FunctionDecl *callee = call != nullptr ? call->getDirectCallee() : nullptr;
    if (callee == nullptr || reader_.is_users(callee) || !gives_float(*call) ||
        call->isEvaluatable(ast_.context))
      return "";
    std::string name = callee->getNameAsString();
    if (name.ends_with('f')) name.pop_back();
    return contains(with_intrinsic, name) ? name : "";
  }

  /// The approximate `pow` has no negative base, which a whole exponent allows.
  bool has_fractional_exponent(const CallExpr &call) const {
    llvm::APFloat exponent(0.0);
    bool is_literal = call.getNumArgs() == 2;
    if (is_literal)
      each_node(call.getArg(1), [&](const Stmt &part) {
        is_literal &= !isa<DeclRefExpr>(part) && part.getBeginLoc().isFileID();
      });
    return is_literal && call.getArg(1)->getType()->isRealFloatingType() &&
           call.getArg(1)->EvaluateAsFloat(exponent, ast_.context) && !exponent.isInteger();
  }

  /// The `/` of `a / sqrt(b)`, which becomes `a * rsqrt(b)`.
  std::optional<Span> dividing_by(const Expr &root) const {
    const auto *division = dyn_cast_or_null<BinaryOperator>(
        parents_.getParentIgnoreParenImpCasts(const_cast<Expr *>(root.IgnoreParenImpCasts())));
    if (division == nullptr || division->getOpcode() != BO_Div ||
        division->getRHS()->IgnoreParenImpCasts() != root.IgnoreParenImpCasts() ||
        function_of(root) != "sqrt")
      return std::nullopt;
    return ast_.token(division->getOperatorLoc());
  }

  std::optional<Rewrite> of_call(const CallExpr &call) const {
    const std::string name = function_of(call);
    const auto callee = name.empty() ? std::nullopt : ast_.span(call.getCallee()->getSourceRange());
    const auto close = ast_.token(call.getRParenLoc());
    if (!callee || !close || call.getCallee()->getEndLoc().isMacroID() ||
        ast_.other_builds().is_macro(ast_.text(*callee)) ||
        (name == "pow" && !has_fractional_exponent(call)))
      return std::nullopt;
    if (!is_always_float(call)) return by_overload(call, name, *callee);
    Edits edits{{*callee, opencl() ? fmt::format("native_{}", name == "pow" ? "powr" : name)
                                   : fmt::format("__{}f", name)}};
    if (const auto slash = dividing_by(call))
      edits = {{*slash, "*"}, {*callee, opencl() ? "native_rsqrt" : "rsqrtf"}};
    else if (name == "sqrt" &&
             !opencl()) // CUDA has no approximate root, and this is right at 0 and at infinity
      edits = {{*callee, "__fdividef(1.0f, rsqrtf"}, {*close, "))"}};
    return Rewrite{{}, way_of(name), fmt::format("approximate `{}`", name), *callee, edits};
  }

  std::optional<Rewrite> of_division(const BinaryOperator &division) const {
    const auto left = ast_.span(division.getLHS()->getSourceRange());
    const auto right = ast_.span(division.getRHS()->getSourceRange());
    const auto sign = ast_.token(division.getOperatorLoc());
    const bool assigns = division.isAssignmentOp();
    if (!left || !right || !sign || dividing_by(*division.getRHS()) ||
        (assigns && !isa<DeclRefExpr>(division.getLHS())) ||
        (!is_fixed(division) && !can_overload()))
      return std::nullopt;
    const std::string function = opencl()             ? "native_divide("
                                 : is_fixed(division) ? "__fdividef("
                                                      : helper_name("divide") + "(";
    // OpenCL overloads its function, so both operands must be floats as they are written.
    const auto is_float = [](const Expr *operand) {
      return operand->IgnoreImpCasts()->getType()->isSpecificBuiltinType(BuiltinType::Float);
    };
    if (opencl() && (!is_float(division.getLHS()) || !is_float(division.getRHS())))
      return std::nullopt;
    Span gap = *sign;
    if (trim(ast_.text({sign->file, left->end, sign->begin})).empty()) gap.begin = left->end;
    Edits edits = assigns ? Edits{{*sign, fmt::format("= {}{},", function, ast_.text(*left))}}
                          : Edits{{left->before(), function}, {gap, ","}};
    edits.push_back({right->after(), ")"});
    const Rewrite made{{}, by_intrinsic, "approximate division", *sign, edits};
    return is_fixed(division) ? made : by_overload(division, made);
  }

  /// It reads no memory and nothing that changes, so the compiler can fold or hoist its reciprocal.
  bool is_steady(const Expr &divisor) const {
    const Effects effects = EffectReader(ast_).of(&divisor);
    bool steady = effects.is_pure() && !effects.loads;
    each_node(&divisor, [&](const Stmt &part) {
      const auto *name = dyn_cast<DeclRefExpr>(&part);
      if (const auto *variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr)
        steady &= never_changes(*variable);
    });
    return steady;
  }

  std::optional<Rewrite> by_reciprocal(const BinaryOperator &division) const {
    const auto right = ast_.span(division.getRHS()->getSourceRange());
    const auto sign = ast_.token(division.getOperatorLoc());
    const auto is_double = [&](const Expr *operand) {
      return operand->IgnoreImpCasts()->getType()->isSpecificBuiltinType(BuiltinType::Double) &&
             is_fixed(*operand);
    };
    if (!right || !sign || (!is_double(division.getLHS()) && !is_double(division.getRHS())) ||
        division.getLHS()->isEvaluatable(ast_.context) || !is_steady(*division.getRHS()))
      return std::nullopt;
    const bool assigns = division.isAssignmentOp();
    return Rewrite{{},
                   as_reciprocal,
                   "doubles times a reciprocal",
                   *sign,
                   {{*sign, assigns ? "*=" : "*"},
                    {right->before(), assigns ? "1.0 / (" : "(1.0 / "},
                    {right->after(), ")"}}};
  }

  const ParsedFunction &function_;
  const BodyReading &reading_;
  const OutlineReader &reader_;
  const Ast &ast_;
  const Routine &routine_;
  const ParentMap &parents_;
};

std::vector<Rewrite> find_fast_floats(const ParsedFunction &function) {
  if (function.declaration.hasAttr<CUDAHostAttr>()) return {}; // the host has no intrinsics
  const FastFloats finder(function);
  std::vector<Rewrite> found;
  each_node(function.declaration.getBody(), [&](const Stmt &node) {
    if (const auto one = finder.find(node); one && !contains(found, *one)) found.push_back(*one);
  });
  return found;
}

} // namespace

const Move moves::fast_intrinsics{
    .name = "fast-intrinsic",
    .needs = "float function or division",
    .phase = Phase::local,
    .propose =
        [](const Evidence &evidence) {
          if (!evidence.has_tolerance) throw Refusal("it changes results, so it needs --tolerance");
          return propose_rewrites(moves::fast_intrinsics, find_fast_floats, evidence, Ways::add_up,
                                  MoveClass::lossy);
        },
    .apply = [](Draft &draft, Steps steps) { apply_rewrites(find_fast_floats, draft, steps); }};

} // namespace spillway
