// Integer divisions in a loop, by a value that the loop does not change. The divisor's inverse is
// made before the loop, and each division becomes a multiplication with one correction (Granlund
// and Montgomery's idea, with a rounded-down inverse that needs no wider arithmetic). Or each keeps
// its last quotient, and steps on from that.
//
// Where a typedef, a macro or a template gives the types, the helpers are chosen by type, and any
// other than this build's divides as before.
//
//   for (...) v[i / n] = 1;      becomes      const unsigned inverse_1 = k_inverse(n);
//                                             for (...) v[k_div(i, n, inverse_1)] = 1;
#include "moves/formatting.h"
#include "moves/kernel/rewrite.h"
#include "source/effects.h"
#include "source/other_builds.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

using namespace clang;

struct Division {
  const BinaryOperator *node = nullptr;
  std::string type;
  std::string unsigned_type;
  int bits = 0;
  Span left, sign, right;
  int before = -1;       ///< the outermost loop that leaves the divisor alone
  std::string left_type; ///< before any conversion
  std::string right_type;

  bool is_signed() const { return type != unsigned_type; }
  bool is_remainder() const {
    return node->getOpcode() == BO_Rem || node->getOpcode() == BO_RemAssign;
  }
  const char *sign_text() const { return is_remainder() ? "%" : "/"; }
};

constexpr const char *inverse_text =
    R"(// Multiplying by this divides by `d`. The quotient is right, or one too small.
{head} {U} {name}({T} d) {{
  return ~({U})0 / (d == 0 ? 1 : {size_of_d});
}}
)";
constexpr const char *quotient_text = R"({head} {T} {name}({T} x, {T} d, {U} inverse) {{ // x / d
  const {U} a = {size_of_x}, b = {size_of_d}, guess = {high}(a, inverse);
  const {U} q = guess + (a - guess * b >= b);
  return ({T})((x ^ d) < 0 ? -q : q);
}}
)";
constexpr const char *remainder_text = R"({head} {T} {name}({T} x, {T} d, {U} inverse) {{ // x % d
  const {U} a = {size_of_x}, b = {size_of_d}, guess = a - {high}(a, inverse) * b;
  const {U} r = guess >= b ? guess - b : guess;
  return ({T})(x < 0 ? -r : r);
}}
)";
constexpr const char *unsigned_quotient_text =
    R"({head} {T} {name}({T} x, {T} d, {T} inverse) {{
  const {T} guess = {high}(x, inverse);
  return guess + (x - guess * d >= d);
}}
)";
constexpr const char *unsigned_remainder_text =
    R"({head} {T} {name}({T} x, {T} d, {T} inverse) {{
  const {T} guess = x - {high}(x, inverse) * d;
  return guess >= d ? guess - d : guess;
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

constexpr const char *other_types_text =
    R"(template <typename X, typename D> // other types divide as they are
{head} auto {name}(X x, D d, {state}) -> decltype(x {sign} d) {{ return x {sign} d; }}
)";
constexpr const char *other_divisors_text = R"(template <typename D> // other types need no inverse
{head} {U} {name}(const D &) {{ return 0; }}
)";
/// OpenCL C has no overloads, but the compilers that are built on Clang have `_Generic`.
constexpr const char *integer_text = R"(#ifdef __clang__
#define {name}(v) _Generic(+(v), int: (v), unsigned: (v), long: (v), unsigned long: (v), default: 1)
#else
#define {name}(v) 1
#endif
)";
constexpr const char *selection_text = R"(#ifdef __clang__ // other types divide as they are
#define {macro}(x, d, state) \
  _Generic((x) {sign} (d), {T}: {name}({integer}(x), {integer}(d), state), default: (x) {sign} (d))
#else
#define {macro}(x, d, state) ((void)(state), (x) {sign} (d))
#endif
)";

/// Nothing for `int`, `_long` for `long`, and `_ull` for `unsigned long long`.
std::string suffix_for(const std::string &type) {
  if (type.find(' ') == type.npos) return type == "int" ? "" : "_" + type;
  std::string initials = "_";
  for (const StringRef word : llvm::split(type, ' ')) initials += word.front();
  return initials;
}

/// Breaks the lines of a function that are too long, after a comma.
std::string wrapped(const std::string &definition) {
  std::string text;
  for (const std::string_view whole : lines_of(definition)) {
    std::string line(whole);
    for (size_t comma = 0; line.size() > longest_line && !line.starts_with("//") &&
                           (comma = line.rfind(", ", longest_line - 1)) != line.npos;) {
      text += line.substr(0, comma + 1) + "\n";
      line.replace(0, comma + 2, "      ");
    }
    text += line + "\n";
  }
  return text;
}

std::string forwarding(const std::string &head, const std::string &call) {
  const std::string line = fmt::format("{} {{ return {}; }}\n", head, call);
  return line.size() <= longest_line
             ? line
             : wrapped(fmt::format("{} {{\n  return {};\n}}\n", head, call));
}

class Divisions {
public:
  explicit Divisions(const ParsedFunction &function)
      : function_(function), reading_(function.reading), ast_(function.ast),
        builds_(ast_.other_builds()), effects_(ast_) {
    each_node(reading_.function.getBody(), [&](const Stmt &node) {
      if (const auto *binary = dyn_cast<BinaryOperator>(&node))
        if (const auto division = read(*binary)) all_.push_back(*division);
    });
    by_type_ = std::ranges::any_of(all_, [&](const Division &division) {
      return builds_.type_of(*division.node) != Firmness::fixed;
    });
  }

  bool empty() const { return all_.empty(); }

  /// All go in one rewrite, outer ones first, since their edits can meet at one place.
  Rewrite rewrite(bool stepwise) const {
    Rewrite result{.anchor = ast_.place(written_definition(reading_.function).getLocation()),
                   .way = stepwise ? 1 : 0,
                   .description = fmt::format("divide by {} in `{}`",
                                              stepwise ? "stepping" : "multiplying", stem()),
                   .place = all_.front().sign};
    std::map<std::string, std::string> names;
    Edits declarations;
    for (const Division &division : all_) {
      const std::string state =
          fmt::format("{} {} {} {}", division.before, division.type, ast_.text(division.right),
                      stepwise ? ast_.text(division.left) : "");
      if (!names.contains(state))
        names[state] = declare(division, stepwise, names.size(), declarations, result);
      call(division, stepwise, names[state], result);
    }
    result.edits.insert(result.edits.begin(), declarations.begin(), declarations.end());
    if (by_type_ && !opencl())
      result.helpers = {function_.with_cpp_linkage(join(result.helpers, "\n"))};
    return result;
  }

private:
  bool opencl() const { return !function_.dialect.has_overloads; }

  /// What its helpers are named after. Lambdas in two headers may be at the same line.
  std::string stem() const {
    if (!isLambdaCallOperator(&reading_.function)) return reading_.function.getNameAsString();
    std::string file = fs::path(function_.routine.file).stem();
    std::erase_if(file, std::not_fn(llvm::isAlnum));
    return fmt::format("lambda{}_{}", function_.routine.at.line, file);
  }

  std::string name_of(QualType type) const {
    return replaced(type.getAsString(ast_.context.getPrintingPolicy()), "unsigned int", "unsigned");
  }

  /// Empty unless it is a plain integer.
  std::string integer_type_of(const Expr &operand) const {
    const QualType type =
        operand.IgnoreImpCasts()->getType().getCanonicalType().getUnqualifiedType();
    return type->isBuiltinType() && type->isIntegerType() && operand.getSourceBitField() == nullptr
               ? name_of(type)
               : "";
  }

  std::optional<Division> read(const BinaryOperator &node) {
    if (!contains(std::array{BO_Div, BO_Rem, BO_DivAssign, BO_RemAssign}, node.getOpcode()) ||
        node.containsErrors() || node.isValueDependent())
      return std::nullopt;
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
    const int before = hoisting_loop(node);
    if (before < 0 || !builds_.doubt(node).empty()) return std::nullopt;
    return Division{&node,
                    name_of(type),
                    name_of(ast_.context.getCorrespondingUnsignedType(type)),
                    static_cast<int>(ast_.context.getIntWidth(type)),
                    *left,
                    *sign,
                    *right,
                    before,
                    integer_type_of(*node.getLHS()),
                    integer_type_of(*node.getRHS())};
  }

  /// The divisor is evaluated there even if the loop never reaches it, so that must be harmless.
  int hoisting_loop(const BinaryOperator &node) {
    const Effects effects = effects_.of(node.getRHS());
    const bool loads = effects.loads && !is_constant_capture(variable_named(node.getRHS()));
    bool movable = effects.is_pure() && !loads && !effects.may_trap_elsewhere;
    const Span sign = *ast_.token(node.getOperatorLoc());
    std::vector<const VarDecl *> operands;
    each_node(node.getRHS(), [&](const Stmt &part) {
      const auto *call = dyn_cast<CallExpr>(&part);
      // A loop in a function might not end for values that the program never gives it.
      movable &= !isa<ArraySubscriptExpr, CXXThisExpr>(part) &&
                 (call == nullptr || !reading_.reader.is_users(call->getDirectCallee()));
      const auto *name = dyn_cast<DeclRefExpr>(&part);
      const auto *variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
      if (variable == nullptr) return;
      movable &= builds_.is_declared_alike(*variable, sign);
      if (variable->isLocalVarDeclOrParm()) operands.push_back(variable);
    });
    int before = -1;
    for (const Stmt *outer = &node; movable && outer != nullptr;
         outer = reading_.parents.getParent(outer)) {
      const auto number = reading_.statement_numbers.find(outer);
      if (isa<LambdaExpr>(outer) || is_in_switch(*outer)) break;
      if (number == reading_.statement_numbers.end() ||
          !reading_.body.statements[number->second].is_loop)
        continue;
      if (!std::ranges::all_of(operands, [&](const VarDecl *v) { return outlasts(*v, *outer); }))
        break;
      const BodyStatement &loop = reading_.body.statements[number->second];
      if (!builds_.comes_with(sign, loop.before) || !builds_.comes_with(loop.before, sign)) break;
      if (loop.takes_statement) before = number->second;
    }
    return before;
  }

  /// The function is a lambda that is not `mutable`, and has a copy of it.
  bool is_constant_capture(const VarDecl *variable) const {
    const auto *call = dyn_cast<CXXMethodDecl>(&reading_.function);
    return variable != nullptr && call != nullptr && isLambdaCallOperator(call) &&
           call->isConst() &&
           llvm::any_of(call->getParent()->captures(), [&](const LambdaCapture &one) {
             return one.getCaptureKind() == LCK_ByCopy && one.getCapturedVar() == variable;
           });
  }

  /// A later `case` could not jump past the new declaration.
  bool is_in_switch(const Stmt &node) const {
    return isa_and_nonnull<SwitchStmt>(
        reading_.parents.getParent(reading_.parents.getParent(&node)));
  }

  /// It is declared before the loop, and nothing can change it there.
  bool outlasts(const VarDecl &variable, const Stmt &loop) const {
    if (is_constant_capture(&variable)) return true;
    const int number = reading_.number_of(&variable);
    const auto text = builds_.text_around(reading_.function.getBody()->getSourceRange());
    bool steady = number >= 0 ? reading_.body.values[number].plain
                              : never_changes(variable) && text &&
                                    !builds_.may_hide(*text, {variable.getName()});
    each_node(&loop, [&](const Stmt &node) {
      const auto *statement = dyn_cast<DeclStmt>(&node);
      const Expr *target = changed_by(node);
      const auto *name = dyn_cast<DeclRefExpr>(&node);
      steady &=
          !isa<LabelStmt>(node) &&
          (name == nullptr || name->getDecl() != &variable || !builds_.may_be_assigned(*name)) &&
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

  std::string declare(const Division &division, bool stepwise, size_t number, Edits &declarations,
                      Rewrite &result) const {
    const std::string name = unused_name(
        ast_.texts, fmt::format("{}_{}", stepwise ? "quotient" : "inverse", number + 1));
    const std::string statement =
        stepwise ? fmt::format("{} {} = 0;", division.type, name)
                 : fmt::format("const {} {} = {}({});", division.unsigned_type, name,
                               helper(division, "inverse", inverse_text, result),
                               by_type_ && opencl() ? fmt::format("{}({})", integer_macro(result),
                                                                  ast_.text(division.right))
                                                    : ast_.text(division.right));
    append(declarations, put_before(ast_.texts.at(division.sign.file),
                                    reading_.body.statements[division.before], statement));
    return name;
  }

  void call(const Division &division, bool stepwise, const std::string &state,
            Rewrite &result) const {
    const bool rest = division.is_remainder();
    const char *text = !division.is_signed()
                           ? (rest ? unsigned_remainder_text : unsigned_quotient_text)
                           : (rest ? remainder_text : quotient_text);
    std::string function = stepwise
                               ? helper(division, rest ? "next_mod" : "next_div", step_text, result)
                               : helper(division, rest ? "mod" : "div", text, result);
    if (by_type_)
      function = opencl() ? selection(division, function, result)
                          : overloaded(division, stepwise, function, result);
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

  static void add(const std::string &definition, Rewrite &result) {
    if (!contains(result.helpers, definition)) result.helpers.push_back(definition);
  }

  std::string macro_name(const std::string &wanted) const {
    return unused_name(ast_.texts, StringRef(wanted).upper());
  }

  std::string integer_macro(Rewrite &result) const {
    const std::string name = macro_name(stem() + "_integer");
    add(fmt::format(fmt::runtime(integer_text), fmt::arg("name", name)), result);
    return name;
  }

  /// Returns the macro that calls `function` for this build's type.
  std::string selection(const Division &division, const std::string &function,
                        Rewrite &result) const {
    const std::string integer = integer_macro(result);
    add(fmt::format(fmt::runtime(selection_text), fmt::arg("macro", macro_name(function)),
                    fmt::arg("name", function), fmt::arg("T", division.type),
                    fmt::arg("integer", integer), fmt::arg("sign", division.sign_text())),
        result);
    return macro_name(function);
  }

  /// The templates take all operands but those that an overload names exactly. Each overload that
  /// divides has one beside it that makes its inverse.
  std::string overloaded(const Division &division, bool stepwise, const std::string &function,
                         Rewrite &result) const {
    const std::string head = function_.helper_head();
    const std::string &type = division.type;
    const std::string state = stepwise ? type + " *" : division.unsigned_type + " ";
    const std::string inverse = stepwise ? "" : helper(division, "inverse", inverse_text, result);
    add(fmt::format(fmt::runtime(other_types_text), fmt::arg("head", head),
                    fmt::arg("name", function), fmt::arg("state", trim(state)),
                    fmt::arg("sign", division.sign_text())),
        result);
    if (!stepwise)
      add(fmt::format(fmt::runtime(other_divisors_text), fmt::arg("head", head),
                      fmt::arg("name", inverse), fmt::arg("U", division.unsigned_type)),
          result);
    if (division.left_type.empty() || division.right_type.empty()) return function;
    if (!stepwise && division.right_type != type)
      add(forwarding(fmt::format("{} {} {}({} d)", head, division.unsigned_type, inverse,
                                 division.right_type),
                     fmt::format("{}(({})d)", inverse, type)),
          result);
    if (division.left_type != type || division.right_type != type)
      add(forwarding(fmt::format("{} {} {}({} x, {} d, {}state)", head, type, function,
                                 division.left_type, division.right_type, state),
                     fmt::format("{0}(({1})x, ({1})d, state)", function, type)),
          result);
    return function;
  }

  /// Adds a function for the division's type, and returns its name. That holds the routine's, since
  /// another routine of the file may get helpers of its own.
  std::string helper(const Division &division, const char *job, const char *text,
                     Rewrite &result) const {
    const bool is_signed = division.is_signed();
    const std::string name =
        unused_name(ast_.texts, fmt::format("{}_{}{}", stem(), job, suffix_for(division.type)));
    const auto size_of = [&](const char *value) {
      return is_signed
                 ? fmt::format("{0} < 0 ? -({1}){0} : ({1}){0}", value, division.unsigned_type)
                 : value;
    };
    const char *sign = division.sign_text();
    const std::string definition = fmt::format(
        fmt::runtime(text), fmt::arg("name", name), fmt::arg("T", division.type),
        fmt::arg("U", division.unsigned_type), fmt::arg("sign", sign),
        fmt::arg("head", function_.helper_head()),
        fmt::arg("high", function_.dialect.multiply_high.at(division.bits == 32 ? 0 : 1)),
        fmt::arg("size_of_x", size_of("x")), fmt::arg("size_of_d", size_of("d")),
        fmt::arg("negatives",
                 is_signed ? fmt::format("\n  if (x < 0 || d < 0) return x {} d;", sign) : ""),
        fmt::arg("result", division.is_remainder() ? "x - *last * d" : "*last"));
    add(wrapped(definition), result);
    return name;
  }

  const ParsedFunction &function_;
  const BodyReading &reading_;
  const Ast &ast_;
  const OtherBuilds &builds_;
  EffectReader effects_;
  std::vector<Division> all_;
  bool by_type_ = false;
};

std::vector<Rewrite> find_divisions(const ParsedFunction &function) {
  const FunctionDecl &declared = function.declaration;
  const Divisions divisions(function);
  if (divisions.empty()) return {};
  if (function.reading.body.start && !function.routine.is_for_host &&
      (isLambdaCallOperator(&declared) ||
       (declared.getDeclName().isIdentifier() && !declared.isConstexpr())))
    return {divisions.rewrite(false), divisions.rewrite(true)};
  function.notes.refuse(fmt::format(
      "no device function can stand before `{}`, or be called from it", function.routine.name));
  return {};
}

} // namespace

const Move moves::division{
    .name = "division",
    .needs = "loop that divides by an integer which it leaves alone",
    .phase = Phase::local,
    .depends_on_data = true,
    .propose =
        [](const Evidence &evidence) {
          return propose_rewrites(moves::division, find_divisions, evidence, Ways::compete);
        },
    .apply = [](Draft &draft, Steps steps) { apply_rewrites(find_divisions, draft, steps); }};

} // namespace spillway
