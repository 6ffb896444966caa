#include "tune/priorities.h"

namespace spillway {
namespace {

enum class Priority { called_for, usual, idle };

/// Its part of the kernel's instructions or of its global requests, whichever is larger.
double weight_of(const Tally &part, const Tally &whole) {
  return std::max(part.slots / std::max<double>(1, whole.slots),
                  part.requests / std::max<double>(1, whole.requests));
}

Priority priority_of(const Step &step, const Profile &profile) {
  constexpr double light = 0.02;
  constexpr double heavy = 0.5;
  if (step.move == &moves::padding)
    return profile.total.conflict_ways() > 1.25 ? Priority::called_for : Priority::idle;
  if (step.move == &moves::select && profile.total.divergent > 0) return Priority::called_for;
  if (step.move != &moves::unroll || profile.loops.empty()) return Priority::usual;
  const auto loop = std::ranges::find(profile.loops, Location{step.anchor.file, step.anchor.line},
                                      &ProfiledLoop::place);
  const double weight = loop == profile.loops.end() ? 0 : weight_of(loop->tally, profile.total);
  return weight < light ? Priority::idle : weight > heavy ? Priority::called_for : Priority::usual;
}

} // namespace

// Only the first proposal of a slot goes ahead, so that a short search still meets every kind.
void order_by_counts(std::vector<Schedule> &proposals, const Profile &profile) {
  std::set<std::pair<const Move *, size_t>> slots;
  std::map<Priority, std::vector<Schedule>> sorted;
  for (size_t i = 0; i < proposals.size(); ++i) {
    const Step &step = proposals[i].front();
    Priority priority = i == 0 ? Priority::called_for : priority_of(step, profile);
    if (priority == Priority::called_for && !slots.emplace(step.move, step.anchor.begin).second)
      priority = Priority::usual;
    sorted[priority].push_back(std::move(proposals[i]));
  }
  proposals.clear();
  for (const auto &[priority, schedules] : sorted) append(proposals, schedules);
}

} // namespace spillway
