#include "moves/step.h"

#include <fmt/ranges.h>

namespace spillway {

bool Step::needs_guard() const {
  return !reaches_every_launch &&
         (move->phase <= Phase::restructure || move->phase == Phase::coarsening);
}

bool Step::restructures() const {
  return move->phase == Phase::promotion || move->phase == Phase::restructure;
}

Schedule combine(Schedule schedule, const Schedule &proposal) {
  std::erase_if(schedule, [&](const Step &old) {
    return std::ranges::any_of(proposal, [&](const Step &step) {
      return step.move == old.move ? step.anchor == old.anchor && step.slot == old.slot
                                   : (step.move->decides & old.move->decides) != 0;
    });
  });
  append(schedule, proposal);
  return schedule;
}

std::string key_of(const Step &step) {
  std::string key = fmt::format("{}({}) {} {}:{}", step.move->name, fmt::join(step.parameters, ","),
                                step.slot, step.anchor.file.string(), step.anchor.begin);
  for (const Span &place : step.places) key += fmt::format(",{}", place.begin);
  return key;
}

std::string key_of(const Schedule &schedule) {
  Strings keys;
  for (const Step &step : schedule) keys.push_back(key_of(step));
  std::ranges::sort(keys);
  return join(keys, "\n");
}

bool has_pins(const Schedule &schedule) { return std::ranges::any_of(schedule, &Step::pins); }

bool suits_few_launches(const Schedule &schedule) {
  return std::ranges::any_of(schedule, &Step::suits_few_launches);
}

MoveClass class_of(const Schedule &schedule) {
  MoveClass worst = MoveClass::exact;
  for (const Step &step : schedule) worst = std::max(worst, step.move_class);
  return worst;
}

bool reorders(const Schedule &schedule) {
  return std::ranges::count(schedule, MoveClass::reordered, &Step::move_class) > 0;
}

void Proposals::add(Schedule schedule) {
  const std::string key = key_of(schedule);
  if (!schedule.empty() &&
      std::ranges::none_of(schedules, [&](const Schedule &one) { return key_of(one) == key; }))
    schedules.push_back(std::move(schedule));
}

Proposals only(Schedule schedule) {
  Proposals proposals;
  proposals.add(std::move(schedule));
  return proposals;
}

void Proposals::refuse(std::string reason) {
  if (!contains(refusals, reason)) refusals.push_back(std::move(reason));
}

} // namespace spillway
