// Runs candidates beside the baseline, and says whether they are right and how fast.
#pragma once

#include "replay/runner.h"
#include "search/candidate.h"

namespace spillway {

struct Verdict {
  CandidateResult::Outcome outcome = CandidateResult::measured;
  std::string reason;
  std::map<size_t, Timing> timings; ///< by sample; the lighter ones are missing for a clear loser
  Timing overall;
  bool slows_a_launch = false;
  Comparison comparison;
  Strings checks;
  bool reused = false; ///< it comes from the store, or from a candidate with the same code

  double speedup() const { return outcome == CandidateResult::measured ? overall.speedup() : 0; }
  bool gains() const {
    return speedup() >= smallest_gain && overall.lowest_speedup > 1 && !slows_a_launch;
  }
};

enum class Effort {
  quick,   ///< enough to rank many
  careful, ///< enough to choose among the best
  final,   ///< in new processes, on every sample, with every check
};

/// Times of several samples as one: a launch's mean time, and the speed-up of their total GPU time.
Timing combine_timings(const Job &job, const std::map<size_t, Timing> &timings);

class Judge {
public:
  /// Runs the baseline. Throws Refusal if its results cannot serve to judge by, and InputError if
  /// the kernel of a launch file fails.
  Judge(const Job &job, const DeviceInfo &device, Candidate baseline, double tolerance);

  Verdict assess(const Candidate &candidate, Effort effort);
  /// The baseline's own times.
  std::map<size_t, Timing> baseline_timings() const;
  /// How far the baseline's floats vary from run to run, as a relative error.
  double spread() const { return spread_; }
  std::optional<Floor> floor_of(size_t sample);

private:
  struct Bench {
    Runner runner;
    double baseline_us = 0;
    double compared_us = 0; ///< of the latest candidate's first run
    bool in_search = true;
    int cleared_region = -1;            ///< for a launch that finds its results already in place
    std::map<std::string, bool> usable; ///< whether the baseline bears a variation, by its request
  };

  void run_baseline(size_t sample);
  int find_output_to_clear(size_t sample);
  bool writes_on_random_floats(size_t sample);
  Trial trial_for(size_t sample, const Candidate &candidate) const;
  Reply ask(size_t sample, Request::Kind kind, const Trial &trial, int pairs = 0);
  bool matches(size_t sample, const Trial &trial, const std::string &inputs, Verdict &verdict);
  /// Empty if the kernel does not allow such inputs: it crashes, hangs or varies.
  std::optional<Reply> try_baseline(size_t sample, const Trial &trial);
  bool baseline_bears(size_t sample, const Trial &trial);
  bool check_other_inputs(size_t sample, const Candidate &candidate, Effort effort,
                          Verdict &verdict);
  bool rounds_alike(size_t sample, const Candidate &candidate, Verdict &verdict) const;
  std::vector<Trial> guard_failures(size_t sample, const Candidate &candidate) const;
  bool assess_sample(size_t sample, const Candidate &candidate, Effort effort, Verdict &verdict);
  std::optional<Timing> hopeless_timing(size_t sample, const Trial &trial);
  int pairs_for(size_t sample, Effort effort) const;

  const Job &job_;
  Candidate baseline_;
  double tolerance_;
  double spread_ = 0;
  std::vector<Bench> benches_;
};

} // namespace spillway
