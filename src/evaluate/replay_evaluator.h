// Evaluates by replay. All cores compile from a queue, in batches, while the devices run what is
// ready. A device that is a CPU runs only when nothing compiles.
#pragma once

#include "evaluate/batcher.h"
#include "evaluate/devices.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace spillway {

class ReplayEvaluator : public Evaluator<Evaluation> {
public:
  /// A compile is stopped after `compile_seconds`, or some times the baseline's if that is longer.
  ReplayEvaluator(const Job &job, CandidateBuilder &builder, Devices &devices,
                  double compile_seconds = 30);
  ReplayEvaluator(const ReplayEvaluator &) = delete;
  ReplayEvaluator &operator=(const ReplayEvaluator &) = delete;
  ~ReplayEvaluator() override;

  std::vector<Evaluation> evaluate(const std::vector<Schedule> &schedules, Effort effort) override;
  size_t room() const override;
  void submit(const std::vector<Schedule> &schedules, Effort effort) override;
  std::optional<Evaluation> next(double deadline) override;
  void cancel() override;

private:
  struct Batch {
    std::vector<Schedule> schedules;
    Effort effort = Effort::quick;
    Limits limits;
  };
  struct Ready {
    Evaluation evaluation;
    Effort effort = Effort::quick;
  };

  // On the compiling threads.
  void work(const std::stop_token &stop);
  void compile(const Batch &batch);
  void compile_clones(std::span<const Schedule> schedules, std::span<const Candidate> candidates,
                      const Batch &batch);
  void compile_whole(const Schedule &schedule, const Batch &batch);
  bool clones_build(const Limits &limits);
  void deliver(const Schedule &schedule, BuiltCandidate built, const Batch &batch);
  void deliver(Evaluation evaluation, const Batch &batch);

  std::vector<Ready> take_ready(double deadline);
  void measure(std::vector<Ready> ready);

  const Job &job_;
  CandidateBuilder &builder_;
  Devices &devices_;
  double compile_seconds_;

  std::map<std::string, Evaluation> built_;                    ///< by the schedule's key
  std::map<std::string, std::pair<Effort, Verdict>> verdicts_; ///< by code
  std::deque<Evaluation> measured_;
  size_t pending_ = 0;     ///< submitted, and not yet given back
  double run_seconds_ = 0; ///< that a device takes for one candidate
  std::once_flag clones_tested_;
  std::atomic<bool> may_clone_;

  mutable std::mutex mutex_; ///< for what follows
  std::condition_variable_any changed_;
  std::deque<Batch> batches_;
  std::deque<Ready> ready_;
  size_t compiling_ = 0;
  Batcher batcher_;
  std::exception_ptr failure_;
  std::stop_source cancelled_;
  std::vector<std::jthread> workers_;
};

} // namespace spillway
