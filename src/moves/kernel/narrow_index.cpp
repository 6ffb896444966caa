// A 64-bit variable that is proven to fit in 32 bits is declared so. Each read widens it again, so
// every expression keeps its type.
//
//   size_t i = t & 255;  ...  v[i]      becomes      unsigned i = (unsigned)(t & 255);  ...
//   v[(size_t)i]
#include "moves/statements.h"

namespace spillway {
namespace {

bool can_be_narrowed(const Evidence &evidence, const LocalValue &value) {
  return value.kind == LocalValue::integer && value.bytes == 8 && value.elements == 0 &&
         value.uses_editable && value.declarator && !value.declarator->comma_before &&
         !value.declarator->comma_after &&
         value.bound(evidence.ceilings).value_or(UINT64_MAX) <= UINT32_MAX;
}

Edits narrowed(const FileTexts &texts, const LocalValue &value) {
  const Span &type = value.declarator->type;
  const std::string wide =
      text_with_edits(texts, type, value.const_word ? Edits{{*value.const_word, ""}} : Edits{});
  Edits edits{{type, value.is_const ? "const unsigned" : "unsigned"}};
  if (const auto &given =
          value.declarator->initialiser) { // or a compiler may warn of the lost bits
    Span start = given->before();
    start.begin = start.end = texts.at(given->file).find_first_not_of(" \t", given->begin + 1);
    append(edits, {{start, "(unsigned)("}, {given->after(), ")"}});
  }
  for (const VariableUse &use : value.uses)
    if (const Edit cast{use.span->before(), fmt::format("({})", wide)};
        !use.writes && !contains(edits, cast))
      edits.push_back(cast);
  return edits;
}

Proposals propose_narrowing(const Evidence &evidence) {
  Schedule schedule;
  for (const Routine &routine : evidence.routines)
    for (const LocalValue &value : routine.body.values)
      if (std::ranges::any_of(evidence.pressure.holders,
                              [&](const Holder &holder) {
                                return is_held(holder, value) && holder.registers > 1;
                              }) &&
          can_be_narrowed(evidence, value))
        schedule.push_back({.move = &moves::narrow_index,
                            .anchor = value.place,
                            .description = fmt::format("keep `{}` in 32 bits", value.name)});
  return only(schedule);
}

void apply(Draft &draft, Steps steps) {
  Edits edits;
  for (const Step &step : steps) {
    const LocalValue &value = find_value(draft, step.anchor, 0).value;
    if (!can_be_narrowed(draft.evidence, value))
      throw Refusal("`{}` is no longer known to fit 32 bits", value.name);
    draft.redeclares(value);
    append(edits, narrowed(draft.model().texts, value));
  }
  draft.edit(edits);
}

} // namespace

const Move moves::narrow_index{.name = "narrow-index",
                               .phase = Phase::pressure,
                               .languages = with_amp,
                               .relieve = propose_narrowing,
                               .apply = apply};

} // namespace spillway
