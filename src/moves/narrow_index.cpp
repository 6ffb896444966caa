// A 64-bit variable that is proven to fit in 32 bits is declared so. Each read widens it again, so
// every expression keeps its type.
#include "moves/statements.h"

#include <fmt/format.h>

namespace spillway {
namespace {

std::optional<Move> narrowed(const Subject &subject, const Routine &routine,
                             const LocalValue &value) {
  if (value.kind != LocalValue::integer || value.bytes != 8 || value.elements > 0 ||
      !value.uses_editable || !value.declarator || value.declarator->comma_before ||
      value.declarator->comma_after ||
      value.bound(subject.ceilings).value_or(UINT64_MAX) > UINT32_MAX)
    return std::nullopt;
  const Span &type = value.declarator->type;
  const std::string wide = text_with_edits(
      subject.texts, type, value.const_word ? Edits{{*value.const_word, ""}} : Edits{});
  Edits edits{{type, value.is_const ? "const unsigned" : "unsigned"}};
  if (const auto &given =
          value.declarator->initialiser) { // or a compiler may warn of the lost bits
    Span start = given->before();
    start.begin = start.end =
        subject.texts.at(given->file).find_first_not_of(" \t", given->begin + 1);
    append(edits, {{start, "(unsigned)("}, {given->after(), ")"}});
  }
  for (const VariableUse &use : value.uses)
    if (const Edit cast{use.span->before(), fmt::format("({})", wide)};
        !use.writes && !contains(edits, cast))
      edits.push_back(cast);
  return Move{.kind = "narrow-index",
              .slot = fmt::format("narrow {} {}", routine.file, type.begin),
              .description = fmt::format("keep `{}` in 32 bits", value.name),
              .place = type,
              .apply = [edits](Rewrite &rewrite) { append(rewrite.edits, edits); },
              .retyped = {value.name}};
}

} // namespace

std::vector<Plan> propose_narrow_indices(const Subject &subject) {
  Plan plan;
  for (const Routine &routine : subject.routines)
    for (const LocalValue &value : routine.body.values)
      if (std::ranges::any_of(subject.crowding.holders, [&](const Holder &holder) {
            return is_held(holder, value) && holder.registers > 1;
          }))
        if (const auto move = narrowed(subject, routine, value)) plan.push_back(*move);
  return {plan};
}

} // namespace spillway
