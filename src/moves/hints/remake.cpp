// Assigns a variable its initialiser again, before its first use after the peak, so that no
// register holds it in between. An operand is refreshed, or the compiler would keep the old value.
//
//   const int row = i * n;  ...  v[row]      becomes      ...  SPILLWAY_FRESH(i); row = i * n;
//   v[row]
#include "moves/hints/refresh.h"

#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

constexpr int most_operations = 8;

/// The operand to refresh; null if the variable cannot be made again.
const LocalValue *operand_of(const Evidence &evidence, const Body &body, const LocalValue &value) {
  if (!value.recipe || value.recipe->operations > most_operations || !value.named_once ||
      !can_be_assigned(value))
    return nullptr;
  for (const int operand : value.recipe->operands)
    if (can_be_refreshed(evidence, body.values[operand])) return &body.values[operand];
  return nullptr;
}

std::optional<Step> remaking(const Evidence &evidence, const Routine &routine,
                             const LocalValue &value) {
  const Body &body = routine.body;
  const auto is_at = [&](const Location &place, int line) {
    return place.line == line && place.file == routine.file;
  };
  const auto holder = llvm::find_if(evidence.pressure.holders, [&](const Holder &one) {
    return is_held(one, value) && is_at(one.name.made, value.line);
  });
  if (holder == evidence.pressure.holders.end() || operand_of(evidence, body, value) == nullptr)
    return std::nullopt;
  const auto use = llvm::find_if(
      value.uses, [&](const VariableUse &one) { return is_at(holder->next_use, one.line); });
  const int at = use == value.uses.end() ? -1 : beside_declaration(body, value, use->statement);
  const int first = statement_after(body, value);
  if (first < 0 || at <= first || !body.statements[at].takes_statement) return std::nullopt;
  const Move &move = value.recipe->loads ? moves::reload : moves::remake;
  Step step{.move = &move,
            .anchor = value.place,
            .slot = rank_at_place(body, value),
            .places = {body.statements[at].before},
            .description = fmt::format("{} `{}` at line {}", move.kind, value.name,
                                       body.statements[at].before.line)};
  for (const int operand : value.recipe->operands)
    step.places.push_back(body.values[operand].place);
  return step;
}

Proposals propose_remaking(const Evidence &evidence) {
  // Without loads; with; and products, which may fuse in their new place and sink the rest.
  std::array<Schedule, 3> schedules;
  for (const Routine &routine : evidence.routines)
    for (const LocalValue &value : routine.body.values)
      if (const auto step = remaking(evidence, routine, value))
        schedules.at(value.recipe->is_product ? 2 : value.recipe->loads ? 1 : 0).push_back(*step);
  Proposals proposals;
  for (const Schedule &schedule : schedules) proposals.add(schedule);
  return proposals;
}

void apply(Draft &draft, Steps steps) {
  for (const Step &step : steps) {
    const auto [routine, value] = find_value(draft, step.anchor, step.slot);
    const LocalValue *operand = operand_of(draft.evidence, routine.body, value);
    if (operand == nullptr) throw Refusal("`{}` can no longer be made again", value.name);
    for (const int other : value.recipe->operands) draft.names(routine.body.values[other]);
    const std::string statement = refresh(draft, routine, *operand);
    make_assignable(draft, value);
    put_before(draft, find_statement(draft, step.place()),
               fmt::format("{} {} = {};", statement, value.name, value.recipe->text));
  }
}

} // namespace

const Move moves::remake{.name = "remake",
                         .kind = "recompute",
                         .phase = Phase::pressure,
                         .languages = with_amp,
                         .relieve = propose_remaking,
                         .apply = apply};
// The steps that `remake` proposes for a value that comes from memory.
const Move moves::reload{.name = "reload", .phase = Phase::pressure, .apply = apply};

} // namespace spillway
