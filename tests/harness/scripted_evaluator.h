// Evaluates by a script, with a clock that only its own work advances.
#pragma once

#include "evaluate/evaluation.h"

namespace spillway {

class ScriptedEvaluator : public Evaluator<Evaluation> {
public:
  /// The descriptions of a schedule's steps.
  using Names = std::set<std::string>;
  /// Gets an evaluation that gains nothing, and changes what it wants to.
  using Script = std::function<void(const Names &, Effort, Evaluation &)>;

  explicit ScriptedEvaluator(Script script) : script_(std::move(script)) {}

  static Names names_of(const Schedule &schedule) {
    Names names;
    for (const Step &step : schedule) names.insert(step.description);
    return names;
  }

  static void gain(Evaluation &evaluation, double factor) {
    Timing &timing = evaluation.verdict.overall;
    timing.candidate_us /= factor;
    timing.lowest_speedup *= factor;
    timing.highest_speedup *= factor;
  }

  std::vector<Evaluation> evaluate(const std::vector<Schedule> &schedules, Effort effort) override {
    std::vector<Evaluation> all;
    for (const Schedule &schedule : schedules) {
      Evaluation &one = all.emplace_back(Evaluation{schedule,
                                                    {.overall = {100, 100, 0.995, 1.005}},
                                                    key_of(schedule),
                                                    LaunchPlan::guard_at_launch});
      script_(asked[effort].emplace_back(names_of(schedule)), effort, one);
      seconds_ += seconds_each;
    }
    return all;
  }

  double seconds() const override { return seconds_; }

  size_t room() const override { return Evaluator::room() > 0 ? batch : 0; }

  double seconds_each = 0.01;
  size_t batch = 1; ///< so many are chosen before any of them is measured
  std::map<Effort, std::vector<Names>> asked;

private:
  Script script_;
  double seconds_ = 0;
};

} // namespace spillway
