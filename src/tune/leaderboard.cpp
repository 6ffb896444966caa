#include "tune/leaderboard.h"

#include <cmath>

namespace spillway {
namespace {

constexpr double least_gain_to_lead = 1.005;
constexpr double price_of_a_line = 0.0006;
/// Each line past what a reviewer takes in at once must also add this part of the patch's gain.
constexpr double share_of_a_further_line = 0.005;
constexpr int lines_at_a_glance = 30;
/// A patch that is this much faster wins at any length.
constexpr double dearest_length = 1.08;
/// A pointer that is not aligned at another size would cost a restructured kernel all its gain.
constexpr double price_of_risking_a_structure = 0.06;
/// On a CPU a step must gain more, and a loss must be larger, to be told from the noise.
constexpr double price_of_noise = 0.015;
constexpr double least_noisy_speedup = 0.9;
/// A launch with other values counts as much as the recorded one.
constexpr double weight_of_other_values = 0.5;

/// The guard keeps a pinned block for all tiers.
bool pins_only_arguments(const Schedule &schedule) {
  return std::ranges::all_of(schedule, [](const Step &step) {
    return !step.pins || step.move == &moves::constants || step.move == &moves::float_constants;
  });
}

} // namespace

Schedule without_pins(Schedule schedule) {
  std::erase_if(schedule, [](const Step &step) { return step.suits_few_launches(); });
  return schedule;
}

Schedule in_place(Schedule schedule) {
  std::erase_if(schedule, [](const Step &step) { return step.needs_guard(); });
  return schedule;
}

void Leaderboard::add(const Evaluation &evaluation) {
  const auto [own, is_new] = entries_.try_emplace(
      key_of(evaluation.schedule), Entry{evaluation, key_of(without_pins(evaluation.schedule)),
                                         key_of(in_place(evaluation.schedule))});
  if (!suits_few_launches(evaluation.schedule) && may_patch(evaluation))
    best_general_ = std::max(best_general_, evaluation.verdict.speedup());
  if (is_new) return;
  const std::string code = own->second.evaluation.code;
  own->second.evaluation.assumption = evaluation.assumption;
  for (auto &[key, entry] : entries_)
    if (Verdict &verdict = entry.evaluation.verdict;
        key == own->first || (!code.empty() && entry.evaluation.code == code)) {
      const bool reused = verdict.reused;
      verdict = evaluation.verdict;
      verdict.reused = reused;
    }
}

const Evaluation *Leaderboard::find(const std::string &key) const {
  const auto known = entries_.find(key);
  return known == entries_.end() ? nullptr : &known->second.evaluation;
}

double Leaderboard::speedup_of(const Schedule &schedule) const {
  const Evaluation *known = find(key_of(schedule));
  return schedule.empty() ? 1 : known != nullptr ? known->verdict.speedup() : 0;
}

bool Leaderboard::may_patch(const Schedule &schedule) const {
  return class_of(schedule) <= (options_.allow_assumed ? MoveClass::assumed : MoveClass::lossy) &&
         (options_.has_tolerance || !reorders(schedule));
}

bool Leaderboard::may_patch(const Evaluation &evaluation) const {
  return may_patch(evaluation.schedule) &&
         (evaluation.assumption.empty() || options_.allow_assumed);
}

const Leaderboard::Entry &Leaderboard::entry_of(const Evaluation &evaluation) const {
  return entries_.at(key_of(evaluation.schedule));
}

double Leaderboard::score(const Evaluation &evaluation) const {
  return score(entry_of(evaluation));
}

std::pair<double, bool> Leaderboard::fallback_of(const Evaluation &evaluation) const {
  return fallback_of(entry_of(evaluation));
}

std::string Leaderboard::objection_to(const Evaluation &evaluation) const {
  return objection_to(entry_of(evaluation));
}

double Leaderboard::score(const Entry &entry) const {
  const Evaluation &evaluation = entry.evaluation;
  double price = 1 + (price_of_a_line * std::min(evaluation.added_lines, 2 * lines_at_a_glance));
  for (const Step &step : evaluation.schedule)
    price += step.price + (options_.is_noisy ? price_of_noise : 0);
  if (std::ranges::any_of(evaluation.schedule, &Step::restructures) &&
      std::ranges::count(evaluation.schedule, &moves::alignment, &Step::move) > 0)
    price += price_of_risking_a_structure;
  const double speedup = evaluation.verdict.speedup();
  if (speedup == 0) return 0;
  const double elsewhere = suits_few_launches(evaluation.schedule)
                               ? std::min(speedup, fallback_of(entry).first)
                               : speedup;
  const double worth = speedup * std::pow(elsewhere / speedup, weight_of_other_values);
  const int further_lines = std::max(0, evaluation.added_lines - lines_at_a_glance);
  const double lessened = std::pow(worth, 1 / (1 + (share_of_a_further_line * further_lines)));
  return std::clamp(lessened, worth / dearest_length, worth) / price;
}

std::pair<double, bool> Leaderboard::fallback_of(const Entry &entry) const {
  const Evaluation *edited = find(entry.in_place);
  const double plain =
      edited != nullptr && edited->verdict.speedup() > 0 ? edited->verdict.speedup() : 1;
  if (entry.unpinned == entry.in_place || entry.evaluation.form != LaunchPlan::guard_at_launch ||
      !pins_only_arguments(entry.evaluation.schedule))
    return {plain, false};
  const Evaluation *unpinned = find(entry.unpinned);
  if (unpinned == nullptr) // a guess, until it is measured
    return {std::sqrt(best_general_),
            std::ranges::any_of(without_pins(entry.evaluation.schedule), [](const Step &step) {
              return step.needs_guard() && !step.move->states_facts;
            })};
  const bool pays = unpinned->verdict.speedup() >= smallest_gain * plain &&
                    !unpinned->verdict.slows_a_launch && may_patch(*unpinned);
  return {pays ? unpinned->verdict.speedup() : plain, pays};
}

std::string Leaderboard::objection_to(const Entry &entry) const {
  const Verdict &own = entry.evaluation.verdict;
  if (own.outcome != Outcome::measured) return own.reason;
  if (own.slows_a_launch)
    return own.reason.empty() ? "it slows another recorded launch" : own.reason;
  const Evaluation *edited = find(entry.in_place);
  if (edited == nullptr || edited == &entry.evaluation) return "";
  if (edited->verdict.outcome == Outcome::wrong)
    return "a launch that fails its guard gets " + edited->verdict.reason;
  const double speedup = edited->verdict.speedup();
  return speedup > 0 &&
                 speedup < (options_.is_noisy ? least_noisy_speedup : least_speedup_elsewhere)
             ? fmt::format("a launch that fails its guard takes {:.2f} times as long", 1 / speedup)
             : "";
}

bool Leaderboard::may_lead(const Entry &entry, Track track) const {
  const Evaluation &one = entry.evaluation;
  return one.verdict.speedup() > least_gain_to_lead &&
         has_pins(one.schedule) == (track == Track::pinned) && may_patch(one) &&
         objection_to(entry).empty();
}

std::optional<Evaluation> Leaderboard::fastest_of(Track track) const {
  const Evaluation *best = nullptr;
  for (const auto &[key, entry] : entries_)
    if ((best == nullptr || entry.evaluation.verdict.speedup() > best->verdict.speedup()) &&
        may_lead(entry, track))
      best = &entry.evaluation;
  return best != nullptr ? std::optional(*best) : std::nullopt;
}

std::vector<Evaluation> Leaderboard::leaders(Track track, size_t count) const {
  std::vector<std::pair<double, const Evaluation *>> ranked;
  for (const auto &[key, entry] : entries_)
    if (may_lead(entry, track)) ranked.emplace_back(score(entry), &entry.evaluation);
  std::ranges::stable_sort(ranked, std::greater(), [](const auto &one) { return one.first; });
  std::vector<Evaluation> best;
  for (const auto &[score, one] : ranked)
    if (best.size() < count && std::ranges::count(best, one->code, &Evaluation::code) == 0)
      best.push_back(*one);
  return best;
}

std::vector<Evaluation> Leaderboard::fastest() const {
  std::vector<Evaluation> all;
  all.reserve(entries_.size());
  for (const auto &[key, entry] : entries_) all.push_back(entry.evaluation);
  std::ranges::stable_sort(all, {}, [](const Evaluation &one) {
    return std::pair(-one.verdict.speedup(), one.schedule.size());
  });
  return all;
}

} // namespace spillway
