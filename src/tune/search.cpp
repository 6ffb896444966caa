#include "tune/search.h"

#include "moves/launch/general_tier.h"
#include "moves/launch/least_grid.h"
#include "support/progress.h"
#include "tune/neighbours.h"

namespace spillway {
namespace {

constexpr size_t finalists = 3; ///< of each track
/// The first so many are measured however small the budget is.
constexpr size_t fewest_candidates = 4;
constexpr size_t most_offers = 4;
constexpr size_t last_extensions = 8;
constexpr size_t last_reductions = 16;
constexpr double worth_advice = 1.03;
/// A leader's neighbours are tried to the end, unless another leads by this much.
constexpr double worth_a_new_base = 1.005;
constexpr double worth_a_challenge = 1.01;

/// When each stage ends. The later ones take a few compiles' time, whatever the budget.
struct Deadlines {
  explicit Deadlines(const SearchOptions &options) {
    const auto before_end = [&](double compiles, double part) {
      return std::max(part * options.budget_seconds,
                      options.budget_seconds - (compiles * (1 + options.compile_seconds)));
    };
    extending = options.shard ? options.budget_seconds : before_end(6, 0.55);
    reducing = before_end(2.5, 0.85);
    choosing = before_end(2, 0.92);
    stripping_seconds = std::max(0.07 * options.budget_seconds, 3 * options.compile_seconds);
    retrying = 1.15 * options.budget_seconds;
  }

  double extending = 0;
  double reducing = 0;
  double choosing = 0;
  double retrying = 0;
  double stripping_seconds = 0; ///< for one round
};

/// Every shard has the pins, since they go on top of whatever leads it.
std::vector<Schedule> part_of(const std::vector<Schedule> &proposals, std::optional<Shard> shard) {
  std::vector<Schedule> part;
  for (int i = 0; i < std::ssize(proposals); ++i)
    if (!shard || i % shard->count == shard->index || (i == 0 && has_pins(proposals[i])))
      part.push_back(proposals[i]);
  return part;
}

/// A step that asks for a guard has the kernel for its anchor.
Span kernel_in(const Schedule &schedule) {
  const auto step = std::ranges::find_if(schedule, &Step::needs_guard);
  return step != schedule.end() ? step->anchor : Span{};
}

class Search {
public:
  Search(const std::vector<Schedule> &proposals, Evaluator<Evaluation> &evaluator,
         const SearchOptions &options)
      : evaluator_(evaluator), options_(options), deadlines_(options), board_(options),
        advised_(sorted_out(proposals, false)),
        neighbours_(board_, sorted_out(proposals, true),
                    part_of(sorted_out(proposals, true), options.shard)) {}

  SearchResult run(const std::vector<Schedule> &known) {
    for (const Schedule &schedule : known)
      if (!options_.general || !has_pins(schedule)) known_.push_back({schedule});
    explore();
    SearchResult result;
    if (!options_.shard) {
      strip();
      look_closer();
      choose_winner(result);
      find_advice(result);
    }
    clear_progress();
    std::set<const Move *> applied;
    for (const Evaluation &one : board_.fastest()) { // those that were refused come last
      if (one.verdict.outcome != Outcome::refused) {
        for (const Step &step : result.tried.emplace_back(one).schedule) applied.insert(step.move);
      } else if (const RefusedMove refused{one.refuser, one.verdict.reason};
                 !applied.contains(one.refuser) && !contains(result.refused, refused)) {
        result.refused.push_back(refused);
      }
    }
    return result;
  }

private:
  using List = Neighbours::List;

  std::vector<Schedule> sorted_out(std::vector<Schedule> proposals, bool patchable) const {
    std::erase_if(proposals, [&](const Schedule &one) {
      return board_.may_patch(one) != patchable || (options_.general && has_pins(one));
    });
    return proposals;
  }

  void show(std::string_view doing) const {
    if (options_.label.empty()) return;
    show_progress(options_.label, static_cast<size_t>(evaluator_.seconds()),
                  static_cast<size_t>(std::max(options_.budget_seconds, evaluator_.seconds())) + 1,
                  fmt::format("{}, {} tried, best {:.2f}x", doing, board_.size(), best_seen_));
  }

  void take(const Evaluation &evaluation) {
    pending_.erase(key_of(evaluation.schedule));
    board_.add(evaluation);
    if (board_.may_patch(evaluation))
      best_seen_ = std::max(best_seen_, evaluation.verdict.speedup());
  }

  /// Takes from the lists in turn what has not been tried, until `chosen` has `count`.
  void pick(std::vector<List> lists, size_t count, std::vector<Schedule> &chosen) {
    for (List &list : lists) std::ranges::reverse(list);
    for (size_t turn = 0; chosen.size() < count && !lists.empty(); ++turn) {
      List &list = lists[turn % lists.size()];
      for (bool found = false; !found && !list.empty(); list.pop_back()) {
        const Neighbours::Next &next = list.back();
        const std::string key = key_of(next.schedule);
        found = !key.empty() && board_.find(key) == nullptr && pending_.insert(key).second;
        if (!found) continue;
        neighbours_.note(next);
        chosen.push_back(next.schedule);
        if (first_.size() < fewest_candidates) first_.push_back(key);
      }
      std::erase_if(lists, [](const List &one) { return one.empty(); });
    }
  }

  /// The schedule of a track that is being extended.
  const Schedule &base_of(Track track, const Evaluation &leader) {
    const auto [base, is_new] = bases_.try_emplace(track, leader.schedule);
    const Evaluation &old = *board_.find(key_of(base->second));
    if (board_.score(leader) > worth_a_new_base * board_.score(old) ||
        !board_.objection_to(old).empty())
      base->second = leader.schedule;
    return base->second;
  }

  /// One that is clearly faster than `to_beat` may lead once it is rid of the steps that do not
  /// pay.
  const Evaluation *challenger_of(Track track, double to_beat) {
    const auto fastest = board_.fastest_of(track);
    if (!fastest || fastest->verdict.speedup() < worth_a_challenge * to_beat) return nullptr;
    const auto [own, is_new] = challengers_.try_emplace(track, fastest->schedule);
    if (fastest->verdict.speedup() > worth_a_challenge * board_.speedup_of(own->second))
      own->second = fastest->schedule;
    return board_.find(key_of(own->second));
  }

  /// Pins that gain nothing over the general leader need no more of the search.
  std::vector<std::pair<Track, std::vector<Evaluation>>> tracks() const {
    std::vector<std::pair<Track, std::vector<Evaluation>>> all;
    for (const Track track : {Track::general, Track::pinned})
      if (auto leaders = board_.leaders(track, finalists);
          !leaders.empty() &&
          (all.empty() ||
           leaders[0].verdict.speedup() >= smallest_gain * all[0].second[0].verdict.speedup()))
        all.emplace_back(track, std::move(leaders));
    return all;
  }

  std::vector<Schedule> next_schedules(size_t count) {
    const double now = evaluator_.seconds();
    std::vector<List> urgent{known_, offers()};
    std::vector<List> likely;
    std::vector<List> reductions;
    std::vector<List> others;
    const auto leading = tracks();
    for (const auto &[track, leaders] : leading) {
      for (const Evaluation &leader : leaders)
        urgent.push_back(Neighbours::fallbacks(leader.schedule));
      likely.push_back(Neighbours::lean_forms(leaders[0].schedule));
      likely.push_back(neighbours_.extensions(base_of(track, leaders[0]), true));
      others.push_back(neighbours_.extensions(base_of(track, leaders[0]), false));
      reductions.push_back(neighbours_.reductions(leaders[0]));
    }
    double to_beat = 1;
    for (const Track track : {Track::general, Track::pinned}) {
      for (const Evaluation &leader : board_.leaders(track, 1))
        to_beat = std::max(to_beat, leader.verdict.speedup());
      if (const Evaluation *challenger = challenger_of(track, to_beat)) {
        urgent.push_back(Neighbours::lean_forms(challenger->schedule));
        reductions.push_back(neighbours_.reductions(*challenger));
        likely.push_back(neighbours_.extensions(challenger->schedule, true));
      }
    }
    std::vector<Schedule> chosen;
    pick(urgent, count, chosen);
    if (now < deadlines_.extending || first_.empty())
      pick({neighbours_.structures()}, count, chosen);
    if (now < deadlines_.extending || first_.empty()) {
      // Early leaders are soon overtaken, so their steps are not yet worth taking out.
      if (now > deadlines_.extending / 2) append(likely, reductions);
      if (now > deadlines_.extending / 2) append(likely, others);
      const List openings = neighbours_.openings();
      append(likely, {openings, openings});
      pick(likely, count, chosen);
      append(reductions, others);
    } else {
      // A short search has had no time yet to put its best moves together.
      for (List &list : likely) list.resize(std::min(list.size(), last_extensions));
      append(reductions, likely);
      if (List last = neighbours_.openings(); neighbours_.has_core()) {
        last.resize(std::min(last.size(), last_extensions));
        reductions.push_back(last);
      }
    }
    pick(reductions, count, chosen);
    // With time to spare, the runners-up may lead somewhere better.
    for (const auto &[track, leaders] : leading)
      for (size_t rank = 0; rank < leaders.size() && now < deadlines_.extending; ++rank)
        if (chosen.size() < count)
          pick({neighbours_.extensions(leaders[rank].schedule, false)}, count, chosen);
    if (!options_.shard && chosen.size() < count)
      pick({advice_on(leading.empty() ? Schedule{} : leading.back().second[0].schedule)}, count,
           chosen);
    return chosen;
  }

  /// The likeliest of those that would need a tolerance. They restructure, and so stand alone.
  List offers() const {
    List list;
    for (const Schedule &proposal : advised_)
      if (reorders(proposal) && list.size() < most_offers && !options_.shard)
        list.push_back({proposal});
    return list;
  }

  /// Once: advice is not worth following a leader for.
  List advice_on(const Schedule &leader) {
    if (!advice_base_ && (pending_.empty() || evaluator_.seconds() >= deadlines_.extending))
      advice_base_ = leader;
    List list;
    for (const Schedule &proposal : advice_base_ ? advised_ : std::vector<Schedule>{})
      if (!reorders(proposal)) list.push_back({combine(*advice_base_, proposal)});
    return list;
  }

  void explore() {
    const double deadline = options_.shard ? deadlines_.extending : deadlines_.reducing;
    size_t idle_until = 0;
    while (true) {
      const bool has_time =
          evaluator_.seconds() + options_.compile_seconds < deadline || first_.empty();
      if (const size_t room = evaluator_.room();
          has_time && room > 0 && board_.size() >= idle_until) {
        const std::vector<Schedule> chosen = next_schedules(room);
        evaluator_.submit(chosen, Effort::quick);
        // What could not fill a batch waits for more results, so that batches stay large.
        idle_until = chosen.size() < room ? board_.size() + (pending_.size() / 2) : 0;
      }
      show("searching");
      const bool must_wait =
          std::ranges::any_of(first_, [&](auto &key) { return pending_.contains(key); });
      const auto evaluation =
          evaluator_.next(must_wait ? Evaluator<Evaluation>::no_deadline : deadline);
      if (!evaluation) return stop();
      take(*evaluation);
      if (pending_.empty()) idle_until = 0;
    }
  }

  void stop() {
    evaluator_.cancel();
    pending_.clear();
  }

  /// One that took the lead at the end still has the steps that do not pay. A guard that tests for
  /// nothing is worse than a short overrun, so the first round always runs.
  void strip() {
    for (bool is_first = true; is_first || evaluator_.seconds() < deadlines_.choosing;
         is_first = false) {
      std::vector<Schedule> chosen;
      if (const auto found = favourite())
        pick({neighbours_.reductions(*found)}, last_reductions, chosen);
      if (chosen.empty()) return;
      evaluator_.submit(chosen, Effort::quick);
      const double deadline = evaluator_.seconds() + deadlines_.stripping_seconds;
      while (const auto evaluation = evaluator_.next(deadline)) take(*evaluation);
      stop();
    }
  }

  /// The best of each track first, in case time runs out.
  void look_closer() {
    std::vector<Schedule> schedules;
    const auto leading = tracks();
    for (size_t rank = 0; rank < finalists; ++rank)
      for (const auto &[track, leaders] : leading)
        if (rank < leaders.size()) schedules.push_back(leaders[rank].schedule);
    evaluator_.submit(schedules, Effort::careful);
    while (const auto evaluation = evaluator_.next(deadlines_.choosing)) take(*evaluation);
    stop();
  }

  std::optional<Evaluation> best_of(Track track, double least_speedup = smallest_gain) const {
    for (const Evaluation &leader : board_.leaders(track, finalists))
      if (leader.verdict.speedup() >= least_speedup) return leader;
    return std::nullopt;
  }

  std::optional<Evaluation> favourite() const {
    auto general = best_of(Track::general);
    auto pinned =
        best_of(Track::pinned, gain_for_pinning * (general ? general->verdict.speedup() : 1));
    return pinned && (!general || board_.score(*pinned) > board_.score(*general)) ? pinned
                                                                                  : general;
  }

  /// Leaders that fail one after another often share the cause: a pinned value, or a hint that
  /// slows the general kernel.
  std::optional<Evaluation> safest() const {
    for (const Evaluation &one : board_.leaders(Track::general, board_.size()))
      if (one.verdict.speedup() >= smallest_gain && in_place(one.schedule).empty()) return one;
    return best_of(Track::general);
  }

  /// The search's own figures favour whatever was lucky, so the one that is reported is a new one.
  Evaluation confirm(const Evaluation &found) {
    show("confirming");
    Schedule schedule = found.schedule;
    if (suits_few_launches(schedule) && board_.fallback_of(found).second)
      schedule.push_back(general_tier_step(kernel_in(schedule)));
    Evaluation confirmed = evaluator_.evaluate({schedule}, Effort::final).at(0);
    if (const auto least = confirmed.verdict.least_blocks; least && confirmed.verdict.gains()) {
      schedule.push_back(least_grid_step(kernel_in(schedule), *least));
      confirmed = evaluator_.evaluate({schedule}, Effort::final).at(0);
    }
    Evaluation revised = confirmed;
    revised.schedule = found.schedule;
    if (confirmed.verdict.outcome == Outcome::refused) revised.verdict.outcome = Outcome::failed;
    if (confirmed.verdict.outcome == Outcome::measured && !confirmed.verdict.gains())
      revised.verdict.overall.candidate_us =
          std::max(revised.verdict.overall.candidate_us, revised.verdict.overall.baseline_us);
    take(revised);
    return confirmed;
  }

  void choose_winner(SearchResult &result) {
    std::optional<Evaluation> fastest;
    for (const Evaluation &one : board_.fastest())
      if (!fastest && board_.may_patch(one)) fastest = one;
    size_t turn_of_safest = 2;
    for (size_t attempt = 0; attempt < 2 * finalists && !result.winner; ++attempt) {
      const auto found = attempt == turn_of_safest && safest() ? safest() : favourite();
      if (!found || (attempt > 2 && evaluator_.seconds() > deadlines_.retrying)) break;
      const Evaluation confirmed = confirm(*found);
      if (confirmed.verdict.slows_a_launch &&
          std::ranges::any_of(found->schedule, &Step::restructures))
        turn_of_safest = 1;
      if (!confirmed.verdict.gains() || !board_.may_patch(confirmed)) continue;
      result.winner = confirmed;
      result.general_speedup =
          has_pins(found->schedule)
              ? confirmed.verdict.fallback_speedup.value_or(board_.fallback_of(*found).first)
              : confirmed.verdict.speedup();
    }
    if (const auto general = best_of(Track::general);
        result.winner && general && has_pins(result.winner->schedule) &&
        general->verdict.speedup() >= gain_for_pinning * result.general_speedup)
      result.more_general = general;
    if (fastest) note_unpatched(*fastest, result);
  }

  /// `fastest` is as the search saw it.
  void note_unpatched(Evaluation fastest, SearchResult &result) const {
    const double patched = result.winner ? result.winner->verdict.speedup() : 1;
    const Evaluation &latest = *board_.find(key_of(fastest.schedule));
    std::string reason = board_.objection_to(latest);
    if (reason.empty() && !result.winner && latest.verdict.speedup() >= gain_for_pinning)
      reason = "the budget ran out before it was confirmed";
    if (reason.empty() || fastest.verdict.speedup() < gain_for_pinning * patched) return;
    fastest.verdict.reason = reason;
    result.unpatched = fastest;
  }

  void find_advice(SearchResult &result) {
    const double bar = worth_advice * (result.winner ? result.winner->verdict.speedup() : 1);
    const std::vector<Evaluation> all = board_.fastest();
    for (const MoveClass wanted : {MoveClass::reordered, MoveClass::assumed, MoveClass::advice}) {
      const auto best = std::ranges::find(all, wanted, &Evaluation::move_class);
      if (best == all.end() || board_.may_patch(*best) || best->verdict.speedup() < bar) continue;
      const Evaluation again = evaluator_.evaluate({best->schedule}, Effort::careful).at(0);
      take(again);
      if (again.verdict.gains() && again.verdict.overall.lowest_speedup >= bar)
        result.advice.push_back(again);
    }
  }

  Evaluator<Evaluation> &evaluator_;
  const SearchOptions &options_;
  Deadlines deadlines_;
  Leaderboard board_;
  std::vector<Schedule> advised_;
  Neighbours neighbours_;
  List known_;
  std::map<Track, Schedule> bases_;
  std::map<Track, Schedule> challengers_;
  std::optional<Schedule> advice_base_;
  std::set<std::string> pending_;
  Strings first_;
  double best_seen_ = 1;
};

} // namespace

SearchResult search(const std::vector<Schedule> &proposals, const std::vector<Schedule> &known,
                    Evaluator<Evaluation> &evaluator, const SearchOptions &options) {
  return Search(proposals, evaluator, options).run(known);
}

} // namespace spillway
