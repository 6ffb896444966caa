#include "checks/check.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
A literal without `f`, a function that takes doubles, or a `double` parameter or constant makes an
expression of floats double. The finding stands on that cause, and only where the machine code of the
statement has FP64 instructions.

Write `0.3f`, call the float function, or make the parameter a `float`. Results change in their last bits.

Not reported: a cast to `double`; a result that is kept as a double; doubles from memory or variables;
`x * 0.5`, which the compiler does in float; and the FP64 inside `sinf` and its like.
)";

/// The chips that run FP64 at a quarter of the float rate or better.
bool has_fast_doubles(const Target &target) {
  return !match("^(sm_(80|90|100)|gfx9(06|08|0a|42|50))", target.name).empty();
}

/// `sinf` narrows doubles of its own, and never widens a float.
bool widens_a_float(const Instruction &instruction) {
  return instruction.text.find("F2F.F64.F32") != std::string::npos ||
         instruction.text.starts_with("v_cvt_f64_f32");
}

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  Findings found;
  for (const Routine *routine : facts.routines)
    for (const Promotion &promotion : routine->promotions) {
      std::vector<int> code = facts.instructions_in(promotion.statement);
      const Location statement = promotion.statement.begin;
      // A function of the user's that the statement calls answers for its own doubles.
      std::erase_if(code, [&](int i) {
        return facts.code.operations[i].number != Operation::double_precision ||
               (promotion.cause != Promotion::call &&
                !promotion.statement.holds(facts.chain_of(i)[0]));
      });
      const bool in_doubt =
          !kernel.amd() &&
          std::ranges::any_of(facts.statements_at(statement), [](const PlacedStatement &one) {
            return calls_trigonometry(*one.statement);
          });
      if (code.empty() || (in_doubt && std::ranges::none_of(code, [&](int i) {
                             return widens_a_float(facts.code.instructions[i]);
                           })))
        continue;
      constexpr std::array causes{"the literal", "the call of", "the parameter", "the constant"};
      const std::string where = promotion.place.line >= statement.line &&
                                        promotion.place.line <= promotion.statement.end.line
                                    ? "this"
                                    : fmt::format("line {}'s", statement.line);
      const std::array helps{
          llvm::isDigit(promotion.text.back()) || promotion.text.ends_with('.')
              ? fmt::format("write `{}f`, and any other literal likewise", promotion.text)
              : fmt::format("make `{}` a float", promotion.text),
          fmt::format("call a float version of `{}`, with float arguments", promotion.text),
          fmt::format("declare `{}` as float", promotion.text),
          fmt::format("declare `{}` as float", promotion.text)};
      found.push_back(
          {Finding::warning, promotion.place,
           fmt::format("{} `{}` makes {} float arithmetic double", causes.at(promotion.cause),
                       promotion.text, where),
           fmt::format("{}{}, each on two registers{}", count_of(code.size(), "FP64 instruction"),
                       kernel.in_loop(code) ? " in a loop" : "",
                       has_fast_doubles(facts.build.target)
                           ? ""
                           : " and at a sixteenth of the float rate or less"),
           helps.at(promotion.cause)});
    }
  return found;
}

} // namespace

extern const Check fp64_promotion{"fp64-promotion", "Float arithmetic is carried out in double",
                                  page, find};

} // namespace spillway
