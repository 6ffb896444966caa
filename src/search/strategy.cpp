#include "search/strategy.h"

#include "support/clock.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <future>

namespace spillway {
namespace {

constexpr double exploring_part = 0.65; // of the budget; the rest is for stripping and confirming
constexpr int most_rounds = 4;
constexpr size_t finalists = 4;
constexpr size_t highest_stack = 4;
constexpr double worth_advice = 1.03;
constexpr double hopeless = 0.7;
constexpr double harmless = 0.98;

size_t batch_size() { return std::max<size_t>(core_count(), 4); }

MoveClass class_of(const Plan &plan) {
  MoveClass worst = MoveClass::exact;
  for (const Move &move : plan) worst = std::max(worst, move.move_class);
  return worst;
}

MoveClass class_of(const Trail &trail) {
  return std::max(class_of(trail.plan),
                  trail.candidate.assumption.empty() ? MoveClass::exact : MoveClass::assumed);
}

std::string_view slot_of(const Plan &plan) { return plan.front().slot; }

bool is_constants(const Plan &plan) { return slot_of(plan) == "constants"; }

/// What the launches tell a compiler, the most first: the integers, what holds for the pointers,
/// and the floats. A fact that gains nothing alone may still let a loop unroll well.
std::vector<Plan> starting_points(const std::vector<Plan> &proposals) {
  std::vector<Plan> bases{{}};
  for (const Strings &slots : {Strings{"constants"}, {"no-alias", "alignment"}, {"floats"}}) {
    Plan base = bases.front();
    for (const std::string_view slot : slots)
      if (const auto first = std::ranges::find(proposals, slot, slot_of); first != proposals.end())
        base = combine(base, *first);
    if (base.size() > bases.front().size()) bases.insert(bases.begin(), base);
  }
  return bases;
}

/// `plan` with ever more of the first proposals, as far as their slots are free.
std::vector<Plan> stacked(Plan plan, const std::vector<Plan> &proposals) {
  std::vector<Plan> plans;
  for (const Plan &proposal : proposals)
    if (Plan higher = combine(plan, proposal);
        plans.size() < highest_stack && higher.size() == plan.size() + proposal.size())
      plans.push_back(plan = std::move(higher));
  return plans;
}

std::vector<Plan> on_top(std::span<const Plan> proposals, const std::vector<Plan> &bases) {
  std::vector<Plan> plans;
  for (const Plan &proposal : proposals)
    for (const Plan &base : bases) plans.push_back(combine(base, proposal));
  return plans;
}

/// Every shard has the constants, since they go on top of whatever leads it.
std::vector<Plan> part_of(const std::vector<Plan> &proposals, Shard shard) {
  std::vector<Plan> part;
  for (int i = 0; i < std::ssize(proposals); ++i)
    if (i % shard.count == shard.index || (i == 0 && is_constants(proposals[i])))
      part.push_back(proposals[i]);
  return part;
}

int &counter_for(const Verdict &verdict, CandidateCounts &counts) {
  if (verdict.reused) return counts.reused;
  return verdict.outcome == CandidateResult::measured ? counts.measured
         : verdict.outcome == CandidateResult::failed ? counts.failed
                                                      : counts.wrong;
}

class Search {
public:
  Search(const Job &job, CandidateBuilder &builder, Panel &panel, const SearchOptions &options)
      : job_(job), builder_(builder), panel_(panel), options_(options) {
    const Verdict unchanged{.timings = panel.baseline_timings(),
                            .overall = combine_timings(job, panel.baseline_timings())};
    verdicts_[builder.baseline().fingerprint(job)] = unchanged;
  }

  SearchResult run(const std::vector<Plan> &proposals) {
    std::vector<Plan> allowed;
    std::vector<Plan> advised;
    for (const Plan &proposal : proposals)
      (may_patch(class_of(proposal)) ? allowed : advised).push_back(proposal);
    if (!options_.shard) try_plans(panel_.known_leaders(allowed), 1);
    explore(options_.shard ? part_of(allowed, *options_.shard) : allowed, starting_points(allowed));
    SearchResult result;
    if (!options_.shard) {
      result.winner = choose_winner();
      result.advice = find_advice(advised, result.winner);
    }
    clear_progress();
    for (const Trail *trail : ranked([](const Trail &) { return true; })) {
      result.tried.push_back(summary_of(*trail));
      ++counter_for(trail->verdict, result.counts);
    }
    return result;
  }

private:
  bool may_patch(MoveClass move_class) const {
    return move_class <= (options_.allow_assumed ? MoveClass::assumed : MoveClass::lossy);
  }

  bool within(double part_of_budget) const {
    return watch_.seconds() < part_of_budget * options_.budget_seconds;
  }

  CandidateResult summary_of(const Trail &trail) const {
    const bool built = !trail.candidate.versions.empty();
    return {trail.plan,
            trail.verdict.outcome,
            trail.verdict.speedup(),
            built ? trail.candidate.kernel_for(job_.samples.front()).resources.registers : 0,
            trail.verdict.reason,
            trail.verdict.overall.candidate_us,
            built};
  }

  /// The fastest first; of equals, the one with fewer moves.
  std::vector<Trail *> ranked(const std::function<bool(const Trail &)> &keep) {
    std::vector<Trail *> kept;
    for (auto &[key, trail] : trails_)
      if (keep(trail)) kept.push_back(&trail);
    std::ranges::stable_sort(
        kept, {}, [](const Trail *t) { return std::pair(-t->verdict.speedup(), t->plan.size()); });
    return kept;
  }

  /// The best that could go in the patch, each with other code than those before it.
  std::vector<Trail *> leaders(size_t count) {
    std::set<std::string> seen;
    std::vector<Trail *> best = ranked([&](const Trail &t) {
      return t.verdict.speedup() > 1.005 && !t.verdict.slows_a_launch && may_patch(class_of(t));
    });
    std::erase_if(
        best, [&](const Trail *t) { return !seen.insert(t->candidate.fingerprint(job_)).second; });
    best.resize(std::min(best.size(), count));
    return best;
  }

  double speedup_of(const Plan &plan) const {
    const auto known = trails_.find(key_of(plan));
    return plan.empty() ? 1 : known != trails_.end() ? known->second.verdict.speedup() : 0;
  }

  /// Compiles a batch on all cores. A GPU measures it while the next compiles; a CPU, alone.
  void try_plans(const std::vector<Plan> &plans, double part_of_budget,
                 Effort effort = Effort::quick) {
    std::vector<Trail> fresh = untried(plans);
    const size_t total = trails_.size() + fresh.size();
    std::span<Trail> waiting = fresh;
    const auto start_batch = [&](bool is_forced) -> std::future<std::span<Trail>> {
      if (waiting.empty() || !(is_forced || within(part_of_budget))) return {};
      const std::span<Trail> batch = waiting.first(std::min(batch_size(), waiting.size()));
      waiting = waiting.subspan(batch.size());
      return std::async(std::launch::async, [this, batch] {
        parallel_for(batch.size(), [&](size_t i) { compile(batch[i]); });
        return batch;
      });
    };
    for (auto next = start_batch(trails_.empty()); next.valid();) {
      show(total, "compiling");
      const std::span<Trail> batch = next.get();
      if (job_.device.is_gpu) next = start_batch(false);
      show(total, "measuring");
      measure(batch, effort);
      for (Trail &trail : batch) trails_[key_of(trail.plan)] = std::move(trail);
      if (!job_.device.is_gpu) next = start_batch(false);
    }
  }

  std::vector<Trail> untried(const std::vector<Plan> &plans) const {
    std::vector<Trail> fresh;
    std::set<std::string> keys;
    for (const Plan &plan : plans)
      if (!plan.empty() && !trails_.contains(key_of(plan)) && keys.insert(key_of(plan)).second)
        if (auto variant = realize(job_.subject, plan))
          fresh.push_back({plan, {.variant = std::move(*variant)}});
    return fresh;
  }

  /// A batch waits for its slowest compile, so none may take much of the budget.
  void compile(Trail &trail) {
    try {
      trail.candidate = builder_.build(trail.candidate.variant, LineNumbers::keep,
                                       std::clamp(options_.budget_seconds / 6, 10.0, 30.0));
    } catch (const Error &error) {
      trail.verdict = {.outcome = CandidateResult::failed, .reason = error.what()};
    }
  }

  /// Code that was seen before is not run again.
  void measure(std::span<Trail> batch, Effort effort) {
    std::vector<Trail *> unseen;
    std::vector<Trail *> seen;
    for (Trail &trail : batch)
      if (trail.verdict.outcome != CandidateResult::failed)
        (verdicts_.try_emplace(trail.candidate.fingerprint(job_)).second ? unseen : seen)
            .push_back(&trail);
    if (effort == Effort::quick) panel_.assess_quickly(unseen);
    for (Trail *trail : unseen) {
      if (effort != Effort::quick) trail->verdict = panel_.assess(*trail, effort);
      verdicts_[trail->candidate.fingerprint(job_)] = trail->verdict;
    }
    for (Trail *trail : seen) {
      trail->verdict = verdicts_[trail->candidate.fingerprint(job_)];
      trail->verdict.reused = true;
    }
  }

  /// A second look replaces the first, for every plan that gave the same code.
  void revise(const Trail &trail, Verdict verdict) {
    const std::string fingerprint = trail.candidate.fingerprint(job_);
    verdicts_[fingerprint] = verdict;
    for (auto &[key, other] : trails_)
      if (!other.candidate.versions.empty() && other.candidate.fingerprint(job_) == fingerprint) {
        verdict.reused = other.verdict.reused;
        other.verdict = verdict;
      }
  }

  void show(size_t total, std::string_view doing) {
    const std::vector<Trail *> best = leaders(1);
    show_progress(
        job_.subject.source.identifier, trails_.size(), total,
        fmt::format("{}, best {:.2f}x", doing, best.empty() ? 1 : best[0]->verdict.speedup()));
  }

  /// One batch of the bases with the likeliest proposals, and then all proposals on each base,
  /// those that did harm last.
  void open(const std::vector<Plan> &proposals, std::vector<Plan> bases, double part_of_budget) {
    std::vector<Plan> plans = bases;
    const size_t likeliest = std::min(proposals.size(), batch_size() / bases.size());
    append(plans, on_top(std::span(proposals).first(likeliest), bases));
    try_plans(plans, part_of_budget);
    const double best =
        speedup_of(std::ranges::max(bases, {}, std::bind_front(&Search::speedup_of, this)));
    std::ranges::stable_partition(
        bases, [&](const Plan &base) { return speedup_of(base) >= harmless * best; });
    plans.clear();
    for (const Plan &base : bases) append(plans, on_top(proposals, {base}));
    try_plans(plans, part_of_budget);
  }

  /// The best proposals all at once on the leader, and then each on each base.
  void extend(const std::vector<Plan> &proposals, const std::vector<Plan> &bases) {
    std::vector<Plan> plans = stacked(bases.front(), proposals);
    append(plans, on_top(proposals, bases));
    try_plans(plans, exploring_part);
  }

  void explore(std::vector<Plan> proposals, std::vector<Plan> bases) {
    std::set<std::string> explored;
    for (int round = 0; round < most_rounds && !bases.empty(); ++round) {
      // The first round leaves time for the second, which is where moves meet.
      round == 0 ? open(proposals, bases, 0.7 * exploring_part) : extend(proposals, bases);
      for (const Plan &base : bases) explored.insert(key_of(base));
      order_by_merit(proposals, bases);
      bases.clear();
      for (const Trail *leader : leaders(round == 0 ? 2 : 1))
        if (leader->verdict.speedup() >= 1.01 && !explored.contains(key_of(leader->plan)))
          bases.push_back(leader->plan);
    }
  }

  /// By the most that each added to a base. One that was not reached counts as neutral.
  void order_by_merit(std::vector<Plan> &proposals, const std::vector<Plan> &bases) const {
    const auto merit = [&](const Plan &proposal) {
      std::optional<double> best;
      for (const Plan &base : bases)
        if (trails_.contains(key_of(combine(base, proposal))) && speedup_of(base) > 0)
          best = std::max(best.value_or(0), speedup_of(combine(base, proposal)) / speedup_of(base));
      return best.value_or(1);
    };
    std::erase_if(proposals, [&](const Plan &proposal) {
      return merit(proposal) < hopeless && !is_constants(proposal);
    });
    std::ranges::stable_sort(proposals, std::greater(), merit);
  }

  bool is_as_good(const Plan &plan, double speedup) const {
    // On a CPU, differences of a few percent are noise.
    const double margin = job_.device.is_gpu ? 0.99 : 0.96;
    const auto known = trails_.find(key_of(plan));
    return known != trails_.end() && known->second.verdict.speedup() >= margin * speedup &&
           known->second.verdict.gains() && may_patch(class_of(known->second));
  }

  /// Drops the moves that do not pay: a shorter patch, and a guard that more launches pass.
  Plan strip(Plan plan) {
    const double goal = speedup_of(plan);
    while (plan.size() > 1) {
      std::vector<Plan> without(plan.size(), plan);
      for (size_t i = 0; i < plan.size(); ++i) without[i].erase(without[i].begin() + i);
      try_careful(without);
      // Moves that can each go alone may not all go together, so try ever longer runs of them.
      std::vector<Plan> shorter;
      Plan rest = plan;
      for (size_t i = plan.size(); i-- > 0;)
        if (is_as_good(without[i], goal)) {
          rest.erase(rest.begin() + i);
          shorter.insert(shorter.begin(), rest);
        }
      try_careful(shorter);
      const auto best =
          std::ranges::find_if(shorter, [&](const Plan &p) { return is_as_good(p, goal); });
      if (best == shorter.end()) break;
      plan = *best;
      if (best == shorter.begin()) break;
    }
    return plan;
  }

  void try_careful(const std::vector<Plan> &plans) {
    constexpr double overtime = 1.25;
    std::set<std::string> before;
    for (const auto &[fingerprint, verdict] : verdicts_) before.insert(fingerprint);
    try_plans(plans, overtime, Effort::careful);
    for (const Plan &plan : plans)
      if (const auto known = trails_.find(key_of(plan));
          known != trails_.end() && within(overtime)) {
        const Trail &trail = known->second;
        if (trail.verdict.speedup() <= 1) continue;
        if (before.contains(trail.candidate.fingerprint(job_))) look_closer(trail);
        careful_.insert(trail.candidate.fingerprint(job_));
      }
  }

  void look_closer(const Trail &trail) {
    if (careful_.insert(trail.candidate.fingerprint(job_)).second)
      revise(trail, panel_.assess(trail, Effort::careful));
  }

  /// The search's own figures favour whatever was lucky, so the one that is reported is a new one.
  std::optional<Trail> confirm(const Trail &found) {
    show(trails_.size(), "confirming");
    Trail patched{found.plan, found.candidate};
    try {
      parallel_for(2, [&](size_t task) {
        if (task == 0)
          patched.candidate = builder_.build(found.candidate.variant, LineNumbers::shift);
        if (task == 1) builder_.check_whole_file(found.candidate.variant);
      });
    } catch (const Error &error) {
      patched.verdict = {.outcome = CandidateResult::failed, .reason = error.what()};
    }
    if (patched.verdict.outcome != CandidateResult::failed)
      patched.verdict = panel_.assess(patched, Effort::final);
    revise(found, patched.verdict);
    if (patched.verdict.gains() && may_patch(class_of(patched))) return patched;
    return std::nullopt;
  }

  std::optional<Trail> choose_winner() {
    for (const Trail *leader : leaders(finalists)) look_closer(*leader);
    for (const Trail *leader : leaders(finalists)) {
      if (leader->verdict.speedup() < smallest_gain) continue;
      if (auto winner = confirm(trails_.at(key_of(strip(leader->plan))))) return winner;
    }
    return std::nullopt;
  }

  std::vector<Advice> find_advice(const std::vector<Plan> &advised,
                                  const std::optional<Trail> &winner) {
    std::vector<Plan> plans;
    plans.reserve(advised.size());
    for (const Plan &proposal : advised)
      plans.push_back(combine(winner ? winner->plan : Plan{}, proposal));
    try_plans(plans, 1.25);
    const double bar = worth_advice * (winner ? winner->verdict.speedup() : 1);
    std::vector<Advice> advice;
    for (const MoveClass wanted : {MoveClass::assumed, MoveClass::advice}) {
      const std::vector<Trail *> best = ranked(
          [&](const Trail &t) { return class_of(t) == wanted && t.verdict.speedup() >= bar; });
      if (may_patch(wanted) || best.empty()) continue;
      const Trail &trail = *best.front();
      revise(trail, panel_.assess(trail, Effort::final));
      if (!trail.verdict.gains() || trail.verdict.overall.lowest_speedup < bar) continue;
      Advice &one = advice.emplace_back(Advice{trail.plan, wanted, trail.verdict.speedup()});
      for (const Move &move : trail.plan)
        if (!move.condition.empty()) one.conditions.push_back(move.condition);
      if (!trail.candidate.assumption.empty()) one.conditions.push_back(trail.candidate.assumption);
    }
    return advice;
  }

  const Job &job_;
  CandidateBuilder &builder_;
  Panel &panel_;
  SearchOptions options_;
  Stopwatch watch_;
  std::map<std::string, Trail> trails_;     ///< by the plan's key
  std::map<std::string, Verdict> verdicts_; ///< by the candidate's fingerprint
  std::set<std::string> careful_;           ///< the fingerprints that have had a second look
};

} // namespace

SearchResult search(const Job &job, const std::vector<Plan> &proposals, CandidateBuilder &builder,
                    Panel &panel, const SearchOptions &options) {
  return Search(job, builder, panel, options).run(proposals);
}

} // namespace spillway
