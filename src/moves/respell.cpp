// The moves that only write a part of the source another way. `source/` finds the places.
#include "moves/statements.h"

namespace spillway {
namespace {

constexpr std::array kinds{"single-precision", "fast-intrinsic", "padding",
                           "indexed-lane",     "division",       "select"};

/// Above the comment that a routine may have.
Edit helpers_before(const Subject &subject, const Routine &routine, const Strings &helpers) {
  Span place = *routine.body.start;
  const std::string_view text = subject.texts.at(place.file);
  const size_t start = line_start(text, place.begin);
  if (trim(text.substr(start, place.begin - start)).empty()) place.begin = start;
  while (place.begin > line_start(text, 0) && text[place.begin - 1] == '\n') {
    size_t above = line_start(text, place.begin - 1);
    const size_t opening = text.rfind("/*", place.begin - 1);
    if (trim(text.substr(above, place.begin - above)).ends_with("*/") && opening != text.npos)
      above = line_start(text, opening);
    if (match("^/[/*]", trim(text.substr(above, place.begin - above))).empty()) break;
    place.begin = above;
  }
  return {place.before(), join(helpers, "\n") + "\n"};
}

/// One move for all the places with one description, so that the search can keep `exp` and drop
/// `sin`.
Plan moves_of(const Subject &subject, std::initializer_list<Respelling::Kind> wanted,
              MoveClass move_class) {
  struct Group {
    const Respelling *first = nullptr;
    Edits edits;
    Edits helpers;
    Insertion insertion;
    std::set<std::string> defined;
  };
  std::map<std::string, Group> groups;
  for (const Routine &routine : subject.routines)
    for (const Respelling &one : routine.respellings) {
      if (!contains(wanted, one.kind)) continue;
      Group &group = groups.try_emplace(one.description, &one).first->second;
      for (const auto &[step, statement] : one.statements)
        group.insertion.put(subject, routine.body.steps.at(step), statement);
      append(one.kind == Respelling::select ? group.insertion.statements : group.edits, one.edits);
      Strings fresh;
      for (const std::string &helper : one.helpers)
        if (group.defined.insert(helper).second) fresh.push_back(helper);
      if (!fresh.empty()) group.helpers.push_back(helpers_before(subject, routine, fresh));
    }
  Plan moves;
  for (const auto &[description, group] : groups)
    moves.push_back({.kind = kinds.at(group.first->kind),
                     // The two ways to divide are alternatives, and are told apart before the name.
                     .slot = group.first->kind == Respelling::division
                                 ? "division " + description.substr(description.find('`'))
                                 : description,
                     .description = description,
                     .place = group.first->place,
                     .move_class = move_class,
                     .apply = [group](Rewrite &rewrite) {
                       group.insertion(rewrite);
                       append(rewrite.edits, group.edits);
                       append(rewrite.helpers, group.helpers);
                     }});
  return moves;
}

std::vector<Plan> together_and_alone(const Plan &moves) {
  std::vector<Plan> plans;
  if (moves.size() > 1) plans.push_back(moves);
  for (const Move &move : moves) plans.push_back({move});
  return plans;
}

} // namespace

std::vector<Plan> propose_lossy_floats(const Subject &subject) {
  if (!subject.has_tolerance) return {};
  return together_and_alone(moves_of(
      subject, {Respelling::single_precision, Respelling::fast_intrinsic}, MoveClass::lossy));
}

std::vector<Plan> propose_layouts(const Subject &subject) {
  return together_and_alone(
      moves_of(subject, {Respelling::padding, Respelling::indexed_lane}, MoveClass::exact));
}

std::vector<Plan> propose_divisions(const Subject &subject) {
  std::vector<Plan> plans;
  for (const Move &move : moves_of(subject, {Respelling::division}, MoveClass::exact))
    plans.push_back({move});
  return plans;
}

std::vector<Plan> propose_selects(const Subject &subject) {
  return together_and_alone(moves_of(subject, {Respelling::select}, MoveClass::exact));
}

} // namespace spillway
