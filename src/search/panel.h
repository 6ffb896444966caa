// A judge on each device of one kind, and the store that spares them what is already known.
#pragma once

#include "search/store.h"

namespace spillway {

struct Trail {
  Plan plan;
  Candidate candidate;
  Verdict verdict;
};

class Panel {
public:
  /// Throws as `Judge` does for the job's own device. A twin that cannot serve is left out.
  Panel(const Job &job, const Candidate &baseline, double tolerance, Store &store);

  /// Gives each its verdict, on all devices at once.
  void assess_quickly(const std::vector<Trail *> &trails);
  /// On the job's own device. A final verdict is always a new one.
  Verdict assess(const Trail &trail, Effort effort);
  std::map<size_t, Timing> baseline_timings() const { return judges_.front().baseline_timings(); }
  Judge &own_judge() { return judges_.front(); }
  /// The plans that did best before, as far as these proposals have their moves.
  std::vector<Plan> known_leaders(const std::vector<Plan> &proposals) const;
  /// How many candidates each device has run.
  const std::vector<int> &runs() const { return runs_; }

private:
  Verdict assess_on(size_t device, const Trail &trail, Effort effort);

  const Job &job_;
  Store &store_;
  Setting setting_;
  std::vector<Judge> judges_;
  std::vector<int> runs_;
};

} // namespace spillway
