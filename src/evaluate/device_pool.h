// A tester on each device of one kind, and the store that spares them what is already known.
#pragma once

#include "evaluate/devices.h"
#include "evaluate/store.h"
#include "evaluate/tester.h"

namespace spillway {

class DevicePool : public Devices {
public:
  /// Throws as `Tester` does for the job's own device. A twin that cannot serve is left out.
  DevicePool(const Job &job, const BuiltCandidate &baseline, double tolerance, Store &store);

  size_t size() const override { return testers_.size(); }
  const BuiltCandidate &baseline() const override { return testers_.front().baseline(); }
  std::map<size_t, Timing> baseline_timings() const override {
    return testers_.front().baseline_timings();
  }
  void assess(const std::vector<Evaluation *> &evaluations, Effort effort) override;
  void restart() override { own_tester().restart(); }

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
