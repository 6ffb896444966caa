// Integer divisions in a loop, by a value that the loop does not change. The divisor's inverse is
// made before the loop, and each division becomes a multiplication with one correction (Granlund
// and Montgomery's idea, with a rounded-down inverse that needs no wider arithmetic). Or each keeps
// its last quotient, and steps on from that.
#include "source/body_reader.h"
#include "source/effects.h"
#include "source/tokens.h"

#include <clang/AST/ExprCXX.h>
#include <fmt/format.h>

namespace spillway {
namespace {

using namespace clang;

struct Division {
  const BinaryOperator *node = nullptr;
  std::string type;
  std::string unsigned_type;
  int bits = 0;
  Span left, sign, right;
  int step = -1; ///< the outermost loop that leaves the divisor alone

  bool is_signed() const { return type != unsigned_type; }
  bool is_remainder() const {
    return node->getOpcode() == BO_Rem || node->getOpcode() == BO_RemAssign;
  }
};

constexpr const char *inverse_text =
    R"(// What dividing by `d` is a multiplication with. The product is right, or one too small.
{head} {U} {name}({T} d) {{
  return ~({U})0 / (d == 0 ? 1 : {size_of_d});
}}
)";
constexpr const char *quotient_text = R"({head} {T} {name}({T} x, {T} d, {U} inverse) {{ // x / d
  const {U} a = {size_of_x}, b = {size_of_d}, guess = {high}(a, inverse);
  const {U} q = guess + (a - guess * b >= b);
  return {signed_quotient};
}}
)";
constexpr const char *remainder_text = R"({head} {T} {name}({T} x, {T} d, {U} inverse) {{ // x % d
  const {U} a = {size_of_x}, b = {size_of_d}, guess = a - {high}(a, inverse) * b;
  const {U} r = guess >= b ? guess - b : guess;
  return {signed_remainder};
}}
)";
constexpr const char *step_text =
    R"(// x {sign} d. In a loop the quotient is mostly the `last` one, or one more.
{head} {T} {name}({T} x, {T} d, {T} *last) {{{negatives}
  const {T} below = *last * d;
  if (x < below || (x - below) / 2 >= d)
    *last = x / d;
  else
    *last += x - below >= d;
  return {result};
}}
)";

class Divisions {
public:
  explicit Divisions(const BodyReading &reading)
      : reading_(reading), ast_(reading.reader.ast), effects_(ast_) {
    each_node(reading.function.getBody(), [&](const Stmt &node) {
      if (const auto *binary = dyn_cast<BinaryOperator>(&node))
        if (const auto division = read(*binary)) all_.push_back(*division);
    });
  }

  bool empty() const { return all_.empty(); }

  /// All go in one respelling, outer ones first, since their edits can meet at one place.
  Respelling respelling(bool stepwise) const {
    Respelling result{.kind = Respelling::division,
                      .description =
                          fmt::format("divide by {} in `{}`", stepwise ? "stepping" : "multiplying",
                                      reading_.function.getNameAsString()),
                      .place = all_.front().sign};
    std::map<std::string, std::string> names;
    for (const Division &division : all_) {
      const std::string state =
          fmt::format("{} {} {} {}", division.step, division.type, ast_.text(division.right),
                      stepwise ? ast_.text(division.left) : "");
      if (!names.contains(state)) names[state] = declare(division, stepwise, names.size(), result);
      call(division, stepwise, names[state], result);
    }
    return result;
  }

private:
  std::optional<Division> read(const BinaryOperator &node) {
    if (!contains(std::array{BO_Div, BO_Rem, BO_DivAssign, BO_RemAssign}, node.getOpcode()) ||
        node.containsErrors() || node.isValueDependent())
      return std::nullopt;
    if (has_template_type(node)) return std::nullopt;
    const auto *assignment = dyn_cast<CompoundAssignOperator>(&node);
    const QualType type =
        (assignment != nullptr ? assignment->getComputationResultType() : node.getType())
            .getCanonicalType()
            .getUnqualifiedType();
    const auto left = ast_.span(node.getLHS()->getSourceRange());
    const auto right = ast_.span(node.getRHS()->getSourceRange());
    const auto sign = ast_.token(node.getOperatorLoc());
    if (!type->isBuiltinType() || !type->isIntegerType() || ast_.context.getIntWidth(type) > 64 ||
        !left || !right || !sign || (assignment != nullptr && !isa<DeclRefExpr>(node.getLHS())) ||
        node.getRHS()->isEvaluatable(ast_.context))
      return std::nullopt;
    const int step = hoisting_step(node);
    if (step < 0) return std::nullopt;
    return Division{&node,
                    type.getAsString(),
                    ast_.context.getCorrespondingUnsignedType(type).getAsString(),
                    static_cast<int>(ast_.context.getIntWidth(type)),
                    *left,
                    *sign,
                    *right,
                    step};
  }

  /// Then another instantiation may divide other types.
  bool has_template_type(const BinaryOperator &node) const {
    bool dependent = false;
    each_node(written_definition(reading_.function).getBody(), [&](const Stmt &part) {
      const auto *written = dyn_cast<Expr>(&part);
      dependent |= written != nullptr && written->getExprLoc() == node.getOperatorLoc() &&
                   written->isTypeDependent();
    });
    return dependent;
  }

  /// The divisor is evaluated there even if the loop never reaches it, so that must be harmless.
  int hoisting_step(const BinaryOperator &node) {
    const Effects effects = effects_.of(node.getRHS());
    bool movable = effects.is_pure() && !effects.loads && !effects.may_trap;
    std::vector<const VarDecl *> operands;
    each_node(node.getRHS(), [&](const Stmt &part) {
      movable &= !isa<ArraySubscriptExpr, CXXThisExpr>(part);
      if (const auto *name = dyn_cast<DeclRefExpr>(&part))
        if (const auto *variable = dyn_cast<VarDecl>(name->getDecl());
            variable != nullptr && variable->isLocalVarDeclOrParm())
          operands.push_back(variable);
    });
    int step = -1;
    for (const Stmt *outer = &node; movable && outer != nullptr;
         outer = reading_.parents.getParent(outer)) {
      const auto number = reading_.step_numbers.find(outer);
      if (isa<LambdaExpr>(outer) || is_in_switch(*outer)) break;
      if (number == reading_.step_numbers.end() || !reading_.body.steps[number->second].is_loop)
        continue;
      if (!std::ranges::all_of(operands, [&](const VarDecl *v) { return outlasts(*v, *outer); }))
        break;
      step = number->second;
    }
    return step;
  }

  /// A later `case` could not jump past the new declaration.
  bool is_in_switch(const Stmt &node) const {
    return isa_and_nonnull<SwitchStmt>(
        reading_.parents.getParent(reading_.parents.getParent(&node)));
  }

  /// It is declared before the loop, and nothing can change it there.
  bool outlasts(const VarDecl &variable, const Stmt &loop) const {
    const int number = reading_.number_of(&variable);
    bool steady = number >= 0 ? reading_.body.values[number].plain : never_changes(variable);
    each_node(&loop, [&](const Stmt &node) {
      const auto *statement = dyn_cast<DeclStmt>(&node);
      const Expr *target = changed_by(node);
      steady &= !isa<LabelStmt>(node) &&
                (statement == nullptr || !llvm::is_contained(statement->decls(), &variable)) &&
                (target == nullptr || !names(*target, variable));
    });
    return steady;
  }

  /// Other than as a subscript: `(c ? a : b) = 0` changes `a`, and `v[a] = 0` does not.
  static bool names(const Expr &target, const VarDecl &variable) {
    if (const auto *choice = dyn_cast<ConditionalOperator>(target.IgnoreParens()))
      return names(*choice->getTrueExpr(), variable) || names(*choice->getFalseExpr(), variable);
    return variable_named(&target) == &variable;
  }

  std::string declare(const Division &division, bool stepwise, size_t number,
                      Respelling &result) const {
    const std::string name = unused_name(
        ast_.texts, fmt::format("{}_{}", stepwise ? "quotient" : "inverse", number + 1));
    const std::string statement =
        stepwise ? fmt::format("{} {} = 0;", division.type, name)
                 : fmt::format("const {} {} = {}({});", division.unsigned_type, name,
                               helper(division, "inverse", inverse_text, result),
                               ast_.text(division.right));
    result.statements.emplace_back(division.step, statement);
    return name;
  }

  void call(const Division &division, bool stepwise, const std::string &state,
            Respelling &result) const {
    const bool rest = division.is_remainder();
    const std::string function =
        stepwise
            ? helper(division, rest ? "next_mod" : "next_div", step_text, result)
            : helper(division, rest ? "mod" : "div", rest ? remainder_text : quotient_text, result);
    Span gap = division.sign;
    if (trim(ast_.text({gap.file, division.left.end, gap.begin})).empty())
      gap.begin = division.left.end;
    if (division.node->isAssignmentOp())
      result.edits.push_back(
          {division.sign, fmt::format("= {}({},", function, ast_.text(division.left))});
    else
      append(result.edits, {{division.left.before(), function + "("}, {gap, ","}});
    result.edits.push_back(
        {division.right.after(), fmt::format(", {}{})", stepwise ? "&" : "", state)});
  }

  /// Adds a function for the division's type, and returns its name. That holds the routine's, since
  /// another routine of the file may get helpers of its own.
  std::string helper(const Division &division, const char *job, const char *text,
                     Respelling &result) const {
    const bool opencl = ast_.context.getLangOpts().OpenCL;
    const bool is_signed = division.is_signed();
    const std::string name = unused_name(
        ast_.texts,
        fmt::format("{}_{}{}", reading_.function.getNameAsString(), job,
                    division.type == "int" ? "" : "_" + replaced(division.type, " ", "_")));
    const auto size_of = [&](const char *value) {
      return is_signed
                 ? fmt::format("{0} < 0 ? -({1}){0} : ({1}){0}", value, division.unsigned_type)
                 : value;
    };
    const char *sign = division.is_remainder() ? "%" : "/";
    const std::string definition = fmt::format(
        fmt::runtime(text), fmt::arg("name", name), fmt::arg("T", division.type),
        fmt::arg("U", division.unsigned_type), fmt::arg("sign", sign),
        fmt::arg("head", opencl ? "static inline" : "static __device__ __forceinline__"),
        fmt::arg("high", opencl                ? "mul_hi"
                         : division.bits == 32 ? "__umulhi"
                                               : "__umul64hi"),
        fmt::arg("size_of_x", size_of("x")), fmt::arg("size_of_d", size_of("d")),
        fmt::arg("signed_quotient", is_signed ? "(x ^ d) < 0 ? -q : q" : "q"),
        fmt::arg("signed_remainder", is_signed ? "x < 0 ? -r : r" : "r"),
        fmt::arg("negatives",
                 is_signed ? fmt::format("\n  if (x < 0 || d < 0) return x {} d;", sign) : ""),
        fmt::arg("result", division.is_remainder() ? "x - *last * d" : "*last"));
    if (!contains(result.helpers, definition)) result.helpers.push_back(definition);
    return name;
  }

  const BodyReading &reading_;
  const Ast &ast_;
  EffectReader effects_;
  std::vector<Division> all_;
};

} // namespace

std::vector<Respelling> find_divisions(const BodyReading &reading) {
  const FunctionDecl &function = reading.function;
  if (!reading.body.start || function.hasAttr<CUDAHostAttr>() ||
      !function.getDeclName().isIdentifier())
    return {};
  const Divisions divisions(reading);
  if (divisions.empty()) return {};
  return {divisions.respelling(false), divisions.respelling(true)};
}

} // namespace spillway
