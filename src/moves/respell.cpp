// The moves that only write a part of the source another way. `source/` finds the places.
#include "moves/move.h"

namespace spillway {
namespace {

constexpr std::array kinds{"single-precision", "fast-intrinsic", "padding", "indexed-lane"};

/// One move for all the places with one description, so that the search can keep `exp` and drop
/// `sin`.
Plan moves_of(const Subject &subject, std::initializer_list<Respelling::Kind> wanted,
              MoveClass move_class) {
  std::map<std::string, std::vector<const Respelling *>> groups;
  for (const Routine &routine : subject.routines)
    for (const Respelling &one : routine.respellings)
      if (contains(wanted, one.kind)) groups[one.description].push_back(&one);
  Plan moves;
  for (const auto &[description, places] : groups) {
    Edits edits;
    for (const Respelling *one : places) append(edits, one->edits);
    moves.push_back({.kind = kinds.at(places[0]->kind),
                     .slot = description,
                     .description = description,
                     .place = places[0]->place,
                     .move_class = move_class,
                     .apply = [edits](Rewrite &rewrite) { append(rewrite.edits, edits); }});
  }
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

} // namespace spillway
