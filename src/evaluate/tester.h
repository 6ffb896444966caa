// Runs candidates beside the baseline, and says whether they are right and how fast.
#pragma once

#include "evaluate/builder.h"
#include "evaluate/evaluation.h"
#include "runner/runner.h"

namespace spillway {

/// Times of several samples as one: a launch's mean time, and the speed-up of their total GPU time.
Timing combine_timings(const Job &job, const std::map<size_t, Timing> &timings);

/// What the runners of a job take, if all are started.
uint64_t device_memory_for(const Job &job);

class Tester {
public:
  /// Runs the baseline. Throws Refusal if its results cannot serve to judge by, and InputError if
  /// the kernel of a launch file fails.
  Tester(const Job &job, const DeviceInfo &device, BuiltCandidate baseline, double tolerance);

  Verdict assess(const BuiltCandidate &candidate, const Schedule &schedule, Effort effort);
  /// Starts the new processes of a final verdict now.
  void restart();
  /// The main launch is timed with nothing of its data in the cache, as the program runs it.
  bool is_cold() const { return benches_.front().is_cold; }
  const BuiltCandidate &baseline() const { return baseline_; }
  /// The baseline's own times.
  std::map<size_t, Timing> baseline_timings() const;
  /// How far the baseline's floats vary from run to run, as a relative error.
  double spread() const { return spread_; }
  std::optional<DeviceRates> rates_for(size_t sample);

private:
  struct Bench {
    Runner runner;
    double baseline_us = 0;
    double compared_us = 0; ///< of the latest candidate's first run
    bool in_search = true;
    bool is_cold = false;
    int cleared_region = -1;            ///< for a launch that finds its results already in place
    std::map<std::string, bool> usable; ///< whether the baseline bears a variation, by its request
  };

  void run_baseline(size_t sample);
  void match_cache(size_t sample);
  int find_output_to_clear(size_t index);
  bool writes_on_random_floats(size_t sample);
  Replay replay_for(size_t sample, const BuiltCandidate &candidate) const;
  Reply ask(size_t sample, Request::Kind kind, const Replay &replay, int pairs = 0);
  bool matches(size_t sample, const Replay &replay, const std::string &inputs, Verdict &verdict);
  /// Empty if the kernel does not allow such inputs: it crashes, hangs or varies.
  std::optional<Reply> try_baseline(size_t sample, const Replay &replay);
  bool baseline_bears(size_t sample, const Replay &replay);
  bool scrambles(size_t sample);
  bool check_random_floats(size_t sample, const BuiltCandidate &candidate, Effort effort,
                           Verdict &verdict);
  std::vector<Replay> guard_failures(size_t sample, const BuiltCandidate &candidate) const;
  bool check_fallbacks(size_t sample, const BuiltCandidate &candidate, Verdict &verdict);
  void time_smaller_grids(const BuiltCandidate &candidate, Verdict &verdict);
  void time_other_data(const BuiltCandidate &candidate, Verdict &verdict);
  Timing time_carefully(size_t sample, const Replay &replay);
  double time_elsewhere(size_t sample, const Replay &replay, const std::string &inputs,
                        Verdict &verdict);
  bool assess_sample(size_t sample, const BuiltCandidate &candidate, Effort effort,
                     Verdict &verdict);
  std::optional<Timing> hopeless_timing(size_t sample, const Replay &replay);
  int pairs_for(size_t sample, Effort effort) const;

  const Job &job_;
  BuiltCandidate baseline_;
  double tolerance_;
  double spread_ = 0;
  bool is_restarted_ = false;
  std::vector<Bench> benches_;
};

} // namespace spillway
