// A tester on each device of one kind, and the store that spares them what is already known.
#pragma once

#include "evaluate/store.h"
#include "evaluate/tester.h"

namespace spillway {

class DevicePool {
public:
  /// Throws as `Tester` does for the job's own device. A twin that cannot serve is left out.
  DevicePool(const Job &job, const BuiltCandidate &baseline, double tolerance, Store &store);

  size_t size() const { return testers_.size(); }
  /// Gives each its verdict, on all devices at once. A lone one runs on the job's own. A final
  /// verdict is always a new one.
  void assess(const std::vector<Evaluation *> &evaluations, Effort effort);
  std::map<size_t, Timing> baseline_timings() const { return testers_.front().baseline_timings(); }
  Tester &own_tester() { return testers_.front(); }
  /// The schedules that did best before, as far as these proposals have their steps.
  std::vector<Schedule> known_leaders(const std::vector<Schedule> &proposals) const;
  /// How many candidates each device has run.
  const std::vector<int> &runs() const { return runs_; }

private:
  Verdict assess_on(size_t device, const Evaluation &evaluation, Effort effort);

  const Job &job_;
  Store &store_;
  Setting setting_;
  std::vector<Tester> testers_;
  std::vector<int> runs_;
};

} // namespace spillway
