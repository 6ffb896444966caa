#include "checks/check.h"
#include "checks/diagnostic.h"

#include <llvm/ADT/StringExtras.h>

#include <set>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
A literal without `f`, a function that takes doubles, or a `double` parameter, constant or functor's
member makes an expression of floats double. So does an integer given to a math function, as in
`pow(x, 2)`, and a type that `auto` or a template deduces from such a value. The finding stands on that cause, and only where the machine code of the
statement has FP64 instructions.

Write `0.3f`, call the float function, or make the parameter a `float`. Results change in their last bits.
In a large kernel, three or more lines of a function with the same literal get one finding.

Not reported: a cast to `double`; a result that is kept as a double; doubles from memory or variables;
`x * 0.5`, which the compiler does in float; the FP64 inside `sinf` and its like; and, on a chip with
fast doubles, under 0.5% of the work of a large kernel.
)";

/// The chips that run FP64 at a quarter of the float rate or better.
bool has_fast_doubles(const Target &target) {
  return !match("^(sm_(70|80|90|100)|gfx9(06|08|0a|42|50|-4))", target.name).empty();
}

/// `sinf` narrows doubles of its own, and never widens a float.
bool widens_a_float(const Instruction &instruction) {
  return instruction.text.find("F2F.F64.F32") != std::string::npos ||
         instruction.text.starts_with("v_cvt_f64_f32");
}

/// A function of the user's that the statement calls answers for its own doubles.
std::vector<int> doubles_of(const KernelFacts &facts, const Promotion &promotion) {
  std::vector<Extent> extents = promotion.earlier;
  for (Extent &extent : extents) extent.begin.column = 0; // nvcc places it at its declaration
  extents.push_back(promotion.statement);
  std::set<int> doubles;
  for (const Extent &extent : extents)
    for (const int i : facts.instructions_in(extent))
      if (facts.code.operations[i].number == Operation::double_precision &&
          (promotion.cause == Promotion::call || extent.holds(facts.chain_of(i)[0])))
        doubles.insert(i);
  // The math library's own routines have no lines.
  for (const int call : facts.instructions_in(promotion.statement))
    if (const auto callee = facts.code.callees.find(call);
        callee != facts.code.callees.end() && !doubles.empty())
      for (int i = 0; i < facts.code.size(); ++i)
        if (facts.code.function_of(i) == callee->second && facts.chain_of(i).empty() &&
            facts.code.operations[i].number == Operation::double_precision &&
            facts.callee_of(call).starts_with("__internal"))
          doubles.insert(i);
  return {doubles.begin(), doubles.end()};
}

/// Clang drops the line of what it moves into a branch. If one promotion alone has no code, such
/// doubles are its own.
std::vector<int> doubles_without_line(const KernelFacts &facts, const Promotion &promotion) {
  std::vector<int> code;
  for (int i = 0; facts.has_exact_columns && i < facts.code.size(); ++i)
    if (const std::vector<Location> &at = facts.code.instructions[i].locations;
        facts.code.operations[i].number == Operation::double_precision &&
        facts.code.function_of(i) == 0 && (at.empty() || at[0].column == 0))
      code.push_back(i);
  if (std::ranges::none_of(code, [&](int i) { return widens_a_float(facts.code.instructions[i]); }))
    return {};
  for (const Routine *routine : facts.routines)
    for (const Promotion &other : routine->promotions)
      if (other.place != promotion.place && doubles_of(facts, other).empty()) return {};
  return code;
}

/// AMD's `powf` widens a float only to take its exponent.
bool computes(const KernelFacts &facts, const std::vector<int> &code) {
  return std::ranges::any_of(code, [&](int i) {
    return facts.code.operations[i].kind != Operation::convert &&
           !facts.code.instructions[i].text.starts_with("v_frexp");
  });
}

/// A deduced double may be kept as one, by a caller or a library.
bool ever_leaves_double(const KernelFacts &facts) {
  for (int i = 0; i < facts.code.size(); ++i)
    if (const Operation &op = facts.code.operations[i];
        op.number == Operation::double_precision &&
        (op.kind == Operation::compare ||
         !match("F2F.F32.F64|F2I|v_cvt_[fiu]32_f64", facts.code.instructions[i].text).empty()))
      return true;
  return false;
}

/// What the message starts with, and the help.
std::pair<std::string, std::string> cause_and_help(const Promotion &promotion) {
  const std::string &text = promotion.text;
  const std::string declare = fmt::format("declare `{}` as float", text);
  switch (promotion.cause) {
  case Promotion::literal:
    return {fmt::format("the literal `{}`", text),
            llvm::isDigit(text.back()) || text.ends_with('.')
                ? fmt::format("write `{}f`, and any other literal likewise", text)
                : fmt::format("make `{}` a float", text)};
  case Promotion::call:
    return {fmt::format("the call of `{}`", text),
            fmt::format("call a float version of `{}`, with float arguments", text)};
  case Promotion::integer_argument:
    return {fmt::format("an integer argument of `{}`", text),
            fmt::format("call `{}f`{}", text,
                        text == "pow" ? ", or multiply where the exponent is small" : "")};
  case Promotion::deduced:
    return {fmt::format("the parameter `{}`, whose type is deduced as double,", text),
            fmt::format("pass a float for `{}`, or convert it to float first", text)};
  case Promotion::member: return {fmt::format("the double `{}`", text), declare};
  case Promotion::parameter: return {fmt::format("the parameter `{}`", text), declare};
  case Promotion::constant: break;
  }
  return {fmt::format("the constant `{}`", text), declare};
}

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  constexpr double next_to_nothing = 0.005;
  const bool is_fast = has_fast_doubles(facts.build.target);
  Findings found;
  std::map<std::pair<const Routine *, std::string>, Findings> by_literal;
  for (const Routine *routine : facts.routines)
    for (const Promotion &promotion : routine->promotions) {
      std::vector<int> code = doubles_of(facts, promotion);
      if (code.empty()) code = doubles_without_line(facts, promotion);
      const Location statement = promotion.statement.begin;
      const bool in_doubt =
          !kernel.amd() &&
          std::ranges::any_of(facts.statements_at(statement), [](const PlacedStatement &one) {
            return calls_trigonometry(*one.statement);
          });
      if (!computes(facts, code) || (!promotion.earlier.empty() && !ever_leaves_double(facts)) ||
          (in_doubt && std::ranges::none_of(code, [&](int i) {
             return widens_a_float(facts.code.instructions[i]);
           })))
        continue;
      if (is_fast && kernel.is_large() && kernel.share_of(code) < next_to_nothing) continue;
      const auto holds_cause = [&](const Extent &extent) {
        return extent.holds({promotion.place.file, promotion.place.line});
      };
      const bool is_here =
          holds_cause(promotion.statement) || std::ranges::any_of(promotion.earlier, holds_cause);
      const auto [cause, help] = cause_and_help(promotion);
      const bool folds = promotion.cause == Promotion::literal && kernel.is_large();
      (folds ? by_literal[{routine, promotion.text}] : found)
          .push_back({Finding::warning, promotion.place,
                      fmt::format("{} makes {} float arithmetic double", cause,
                                  is_here ? "this"
                                  : statement.file == promotion.place.file
                                      ? fmt::format("line {}'s", statement.line)
                                      : short_place_text(statement) + "'s"),
                      fmt::format("{}{}, each on two registers{}",
                                  count_of(code.size(), "FP64 instruction"),
                                  kernel.in_loop(code) ? " in a loop" : "",
                                  is_fast ? "" : " and at a sixteenth of the float rate or less"),
                      help, kernel.share_if_slower(code, is_fast ? 2 : 16)});
    }
  for (const auto &[literal, lines] : by_literal) append(found, told_once(lines));
  return found;
}

} // namespace

extern const Check fp64_promotion{"fp64-promotion", "Float arithmetic is carried out in double",
                                  page, find};

} // namespace spillway
