// Deals schedules into batches that each compile in a few times the baseline's time. A larger batch
// would spread the cost of the headers further, but the search would wait for its results.
#pragma once

#include "moves/step.h"

namespace spillway {

class Batcher {
public:
  Batcher(int baseline_instructions, double baseline_seconds);

  /// In their order. A schedule that is likely to make much code takes the room of several.
  std::vector<std::vector<Schedule>> split(const std::vector<Schedule> &schedules) const;
  /// A batch was compiled, and each of its schedules made so many instructions.
  void note(std::span<const Schedule> batch, std::span<const int> instructions, double seconds);

  /// How many light schedules a batch holds, and how long the last full one took.
  size_t size() const { return size_; }
  double seconds() const { return seconds_; }

private:
  struct Weights {
    double sum = 0;
    int count = 0;
  };

  double weight_of(const Schedule &schedule) const;

  int light_instructions_;
  double allowed_seconds_;
  size_t size_;
  double seconds_;
  std::map<std::set<std::string>, Weights> known_; ///< by the steps that edit the body
};

} // namespace spillway
