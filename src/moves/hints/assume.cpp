// Past a test that traps, the compiler folds a constant argument, and narrows the arithmetic on a
// small index to 32 or 24 bits. A launch that breaks the user's word fails, and computes nothing
// wrong.
//
//   int i = ...;      becomes      int i = ...;  if ((unsigned long long)i >= 65536) trap;
#include "moves/hints/assume.h"

#include "moves/statements.h"

namespace spillway {
namespace {

/// Where the test can stand; -1 if nowhere.
int place_for_test(const Body &body, const LocalValue &value) {
  const bool is_steady = value.kind == LocalValue::integer && value.elements == 0 &&
                         !value.is_assigned() && value.named_once;
  return is_steady ? statement_after(body, value) : -1;
}

void apply(Draft &draft, Steps steps) {
  const Dialect &dialect = draft.evidence.dialect();
  for (const Step &step : steps) {
    const auto [routine, value] = find_value(draft, step.anchor, step.slot);
    const int statement = place_for_test(routine.body, value);
    if (statement < 0) throw Refusal("`{}` can no longer be tested", value.name);
    draft.names(value);
    // A typedef may make the variable wider in another build.
    const std::string test = step.move == &moves::assume_limit
                                 ? fmt::format("({}){} >= {}", dialect.widest_unsigned, value.name,
                                               step.parameters.at(0))
                                 : fmt::format("{} != {}", value.name, step.parameters.at(0));
    put_before(draft, routine.body.statements[statement],
               fmt::format("if ({}) {}", test, dialect.trap));
  }
}

} // namespace

std::optional<Step> assume(const Evidence &evidence, const Assumption &assumption) {
  if (evidence.routines.empty()) return std::nullopt;
  const Body &body = evidence.routines[0].body;
  const auto value = std::ranges::find(body.values, assumption.name, &LocalValue::name);
  if (value == body.values.end()) return std::nullopt;
  const int statement = place_for_test(body, *value);
  if (statement < 0)
    throw InputError("--assume takes an integer that is declared once and never assigned again, "
                     "and `{}` in {} is none",
                     value->name, evidence.source.identifier);
  const std::string fact =
      fmt::format("{}{} {} {}", assumption.is_limit ? "0 <= " : "", value->name,
                  assumption.is_limit ? "<" : "=", assumption.value);
  return Step{.move = assumption.is_limit ? &moves::assume_limit : &moves::assume_value,
              .anchor = value->place,
              .slot = rank_at_place(body, *value),
              .parameters = {assumption.value},
              .places = {body.statements[statement].before},
              .description = fact,
              .move_class = MoveClass::assumed,
              .condition = fmt::format("a launch fails unless {}", fact)};
}

const Move moves::assume_value{
    .name = "assume-value", .kind = "constant", .phase = Phase::pressure, .apply = apply};
const Move moves::assume_limit{
    .name = "assume-limit", .kind = "narrow-index", .phase = Phase::pressure, .apply = apply};

} // namespace spillway
