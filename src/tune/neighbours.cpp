#include "tune/neighbours.h"

#include "moves/kernel/coarsen.h"

namespace spillway {
namespace {

constexpr size_t highest_stack = 4;
constexpr double hopeless = 0.7;
constexpr double harmless = 0.98;
constexpr double promising_merit = 1.01;
constexpr double worth_building_on = 1.1;
/// Hints and facts alone seldom gain so much.
constexpr double beyond_hints = 3;

/// What the launches tell a compiler. A fact that gains nothing alone may still let a loop unroll
/// well. The first set has every fact, and the last none.
std::vector<Schedule> fact_sets(const std::vector<Schedule> &proposals) {
  Schedule weak;
  std::vector<Schedule> pins;
  std::set<const Move *> seen;
  for (const Schedule &proposal : proposals)
    if (const Move *move = proposal[0].move; move->states_facts && seen.insert(move).second)
      suits_few_launches(proposal) ? pins.push_back(proposal) : append(weak, proposal);
  // Pinned values imply their multiples, so those go only on the weak facts, and after them.
  const auto multiples = std::ranges::find_if_not(pins, has_pins);
  const Schedule round = multiples != pins.end() ? combine(weak, *multiples) : weak;
  std::erase_if(pins, std::not_fn(has_pins));
  std::vector<Schedule> sets{weak, round};
  for (const Schedule &more : pins) sets.insert(sets.begin(), combine(sets.front(), more));
  if (!pins.empty()) sets.push_back(pins.front());
  sets.emplace_back();
  Proposals distinct;
  for (const Schedule &set : sets) distinct.add(set);
  distinct.schedules.emplace_back();
  return distinct.schedules;
}

/// A tile of elements counts too.
bool is_structure(const Schedule &proposal) {
  return std::ranges::any_of(proposal,
                             [](const Step &step) { return step.restructures() || is_tile(step); });
}

bool is_weak(const Step &step) { return step.move->states_facts && !step.pins; }

/// With the facts of no move, of one, and of two. Few of them pay, and this finds which in one go.
Neighbours::List with_few_facts(const Schedule &schedule) {
  std::vector<const Move *> facts{nullptr};
  for (const Step &step : schedule)
    if (is_weak(step) && !contains(facts, step.move)) facts.push_back(step.move);
  Neighbours::List list;
  for (size_t i = 0; i < facts.size(); ++i)
    for (size_t j = i == 0 ? 0 : i + 1; j < facts.size(); ++j)
      std::erase_if(list.emplace_back(Neighbours::Next{schedule}).schedule, [&](const Step &step) {
        return is_weak(step) && step.move != facts[i] && step.move != facts[j];
      });
  return list;
}

} // namespace

Neighbours::Neighbours(const Leaderboard &board, const std::vector<Schedule> &facts,
                       std::vector<Schedule> proposals)
    : board_(board), proposals_(std::move(proposals)), bases_(fact_sets(facts)) {}

Neighbours::Next Neighbours::on_top(const Schedule &base, size_t proposal) const {
  return {combine(base, proposals_[proposal]), proposal, key_of(base)};
}

void Neighbours::note(const Next &tried) {
  if (tried.proposal) tried_.emplace_back(*tried.proposal, tried.base, key_of(tried.schedule));
}

Neighbours::List Neighbours::structures() const {
  constexpr size_t tried_at_once = 3;
  List list;
  std::map<const Move *, std::vector<double>> earlier; // what they have gained
  for (size_t proposal = 0; proposal < proposals_.size(); ++proposal) {
    if (!is_structure(proposals_[proposal])) continue;
    std::vector<double> &own = earlier[proposals_[proposal][0].move];
    if (own.size() < tried_at_once || std::ranges::max(own) >= worth_building_on)
      list.push_back(on_top({}, proposal));
    own.push_back(board_.speedup_of(proposals_[proposal]));
  }
  return list;
}

Schedule Neighbours::core() const {
  Schedule best;
  double to_beat = worth_building_on;
  for (const Schedule &proposal : proposals_)
    if (const Evaluation *known = is_structure(proposal) ? board_.find(key_of(proposal)) : nullptr;
        known != nullptr && board_.objection_to(*known).empty() && board_.score(*known) > to_beat) {
      to_beat = board_.score(*known);
      best = proposal;
    }
  return best;
}

Neighbours::List Neighbours::openings() const {
  const Schedule own = core();
  List list = openings(own);
  if (own.empty()) return list;
  // What would take the core's place is tried as it would be without that.
  std::erase_if(list, [&](const Next &next) {
    return std::ranges::any_of(own, [&](const Step &step) {
      return step.restructures() && key_of(next.schedule).find(key_of(step)) == std::string::npos;
    });
  });
  const List plain = openings({});
  if (board_.speedup_of(own) >= beyond_hints) {
    append(list, plain);
    return list;
  }
  List both;
  for (size_t i = 0; i < std::max(list.size(), plain.size()); ++i)
    for (const List *one : {&std::as_const(list), &plain})
      if (i < one->size()) both.push_back((*one)[i]);
  return both;
}

Neighbours::List Neighbours::openings(const Schedule &core) const {
  std::vector<Schedule> rest = bases_;
  for (Schedule &base : rest) base = combine(base, core);
  List list;
  for (const Schedule &base : rest) list.push_back({base});
  // Of each track, the richest set that is as good as any goes first.
  std::vector<Schedule> first;
  for (const bool pinned : {true, false}) {
    double best = 0;
    for (const Schedule &base : rest)
      if (has_pins(base) == pinned) best = std::max(best, board_.speedup_of(base));
    const auto chosen = std::ranges::find_if(rest, [&](const Schedule &base) {
      return has_pins(base) == pinned &&
             (board_.find(key_of(base)) == nullptr || board_.speedup_of(base) >= harmless * best);
    });
    if (chosen == rest.end()) continue;
    first.push_back(*chosen);
    rest.erase(chosen);
  }
  std::erase_if(rest, [&](const Schedule &base) {
    return board_.find(key_of(base)) != nullptr && board_.speedup_of(base) == 0;
  });
  std::ranges::reverse(rest);
  for (const std::vector<Schedule> &bases : {first, rest})
    for (size_t proposal = 0; proposal < proposals_.size(); ++proposal)
      for (const Schedule &base : bases) list.push_back(on_top(base, proposal));
  return list;
}

std::vector<std::optional<double>> Neighbours::merits() const {
  std::vector<std::optional<double>> merits(proposals_.size());
  for (const auto &[proposal, base, both] : tried_) {
    const Evaluation *before = board_.find(base);
    const Evaluation *after = board_.find(both);
    const double speedup = base.empty() ? 1 : before != nullptr ? before->verdict.speedup() : 0;
    if (after != nullptr && speedup > 0 && after->verdict.outcome != Outcome::refused)
      merits[proposal] = std::max(merits[proposal].value_or(0), after->verdict.speedup() / speedup);
  }
  return merits;
}

Neighbours::List Neighbours::extensions(const Schedule &base, bool promising) const {
  const std::vector<std::optional<double>> known = merits();
  const auto merit = [&](size_t proposal) { return known[proposal].value_or(1); };
  std::vector<size_t> order;
  for (size_t i = 0; i < proposals_.size(); ++i)
    if (has_pins(proposals_[i]) || merit(i) >= (promising ? promising_merit : hopeless))
      order.push_back(i);
  std::ranges::stable_sort(order, std::greater(), merit);
  List list;
  Schedule stack = base;
  for (const size_t i : order)
    if (Schedule higher = combine(stack, proposals_[i]);
        list.size() < highest_stack && merit(i) >= promising_merit &&
        has_pins(higher) == has_pins(base) && higher.size() == stack.size() + proposals_[i].size())
      list.push_back({stack = std::move(higher)});
  for (const size_t i : order) list.push_back(on_top(base, i));
  return list;
}

Neighbours::List Neighbours::lean_forms(const Schedule &schedule) {
  double lowest = 1;
  for (const Step &step : schedule)
    if (step.pins) lowest = std::min(lowest, step.price);
  Schedule cheap = schedule;
  std::erase_if(cheap, [&](const Step &step) { return step.pins && step.price > lowest; });
  List list{{cheap}, {schedule}, {cheap}};
  std::erase_if(list[0].schedule, is_weak);
  std::erase_if(list[1].schedule, is_weak);
  return list;
}

Neighbours::List Neighbours::reductions(const Evaluation &leader) const {
  const Schedule &schedule = leader.schedule;
  List pins;
  List each;
  std::vector<std::pair<double, std::string>> idle;
  for (size_t i = 0; i < schedule.size(); ++i) {
    Schedule shorter = schedule;
    shorter.erase(shorter.begin() + static_cast<ptrdiff_t>(i));
    // Another step may do the same work, so a step's own price decides, and not the score.
    const double kept = board_.speedup_of(shorter) * (1 + (2 * schedule[i].price));
    if (kept >= leader.verdict.speedup()) idle.emplace_back(-kept, key_of(schedule[i]));
    (schedule[i].pins ? pins : each).push_back({shorter});
  }
  // Steps that can each go alone may not all go together, so ever longer runs of them are tried.
  std::ranges::sort(idle);
  List list;
  Schedule rest = schedule;
  for (const auto &[unused, key] : idle) {
    std::erase_if(rest, [&](const Step &step) { return key_of(step) == key; });
    list.insert(list.begin(), {rest});
  }
  // One move's steps often stand or fall together.
  std::set<const Move *> seen;
  for (const Step &step : schedule) {
    Schedule shorter = schedule;
    if (seen.insert(step.move).second &&
        std::erase_if(shorter, [&](const Step &other) { return other.move == step.move; }) > 1)
      each.push_back({shorter});
  }
  append(list, lean_forms(schedule));
  append(list, pins); // each that goes lets more launches gain
  append(list, with_few_facts(schedule));
  append(list, each);
  return list;
}

Neighbours::List Neighbours::fallbacks(const Schedule &schedule) {
  return {{in_place(schedule)}, {without_pins(schedule)}};
}

} // namespace spillway
