// Says what schedules come to. A search knows no more of compilers, devices or clocks than this.
#pragma once

#include "moves/step.h"
#include "support/clock.h"

#include <deque>
#include <limits>

namespace spillway {

enum class Effort {
  quick,   ///< enough to rank many
  careful, ///< enough to choose among the best
  final,   ///< as the patch will be built, in new processes, with every check
};

/// One that can work ahead overrides the queue. Any other evaluates each schedule as it is asked
/// for.
template <typename Result> class Evaluator {
public:
  static constexpr double no_deadline = std::numeric_limits<double>::infinity();

  virtual ~Evaluator() = default;

  /// A result for each schedule, in their order. The queue must be empty.
  virtual std::vector<Result> evaluate(const std::vector<Schedule> &schedules, Effort effort) = 0;

  /// How many more schedules would keep it busy.
  virtual size_t room() const { return queue_.empty() ? 1 : 0; }
  virtual void submit(const std::vector<Schedule> &schedules, Effort effort) {
    for (const Schedule &schedule : schedules) queue_.emplace_back(schedule, effort);
  }
  /// Whichever is ready first. Nothing once the queue is empty, or `seconds` has passed `deadline`.
  virtual std::optional<Result> next(double deadline) {
    if (queue_.empty() || seconds() >= deadline) return std::nullopt;
    const auto [schedule, effort] = queue_.front();
    queue_.pop_front();
    return evaluate({schedule}, effort).at(0);
  }
  /// Empties the queue.
  virtual void cancel() { queue_.clear(); }

  /// Since it was made.
  virtual double seconds() const { return watch_.seconds(); }

private:
  std::deque<std::pair<Schedule, Effort>> queue_;
  Stopwatch watch_;
};

} // namespace spillway
