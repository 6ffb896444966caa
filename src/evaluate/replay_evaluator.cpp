#include "evaluate/replay_evaluator.h"

#include "evaluate/clones.h"
#include "evaluate/tester.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/unified_diff.h"

namespace spillway {
namespace {

std::atomic<size_t> live_evaluators = 0;

/// Kernels that are tuned at once share the cores. If each filled them all, every compile would
/// take that many times as long, and might reach its limit.
size_t cores_for_one() {
  static const size_t cores = core_count();
  return std::max<size_t>(1, cores / std::max<size_t>(1, live_evaluators));
}

/// A candidate runs about this often, each time after its memory has been restored.
double first_run_seconds(const Job &job, const Timing &baseline) {
  constexpr double runs = 16;
  constexpr double loading_seconds = 0.03;
  constexpr double bytes_a_second = 200e9;
  return loading_seconds +
         (runs * ((baseline.baseline_us / 1e6) +
                  (static_cast<double>(job.samples.front().memory_bytes) / bytes_a_second)));
}

Evaluation failure_of(const Schedule &schedule, const Error &error) {
  const auto *refused = dynamic_cast<const StepRefused *>(&error);
  return {.schedule = schedule,
          .verdict = {refused != nullptr ? Outcome::refused : Outcome::failed, error.what()},
          .refuser = refused != nullptr ? refused->move : nullptr};
}

} // namespace

ReplayEvaluator::ReplayEvaluator(const Job &job, CandidateBuilder &builder, Devices &devices,
                                 double compile_seconds)
    : job_(job), builder_(builder), devices_(devices), compile_seconds_(compile_seconds),
      may_clone_(can_be_cloned(job, {})),
      batcher_(job.evidence.baseline.instructions, job.baseline.build_seconds) {
  const std::map<size_t, Timing> timings = devices.baseline_timings();
  run_seconds_ = first_run_seconds(job, timings.at(0));
  verdicts_[devices.baseline().fingerprint(job)] = {
      Effort::careful, {.timings = timings, .overall = combine_timings(job, timings)}};
  ++live_evaluators;
  for (size_t i = 0; i < core_count(); ++i)
    workers_.emplace_back([this](const std::stop_token &stop) { work(stop); });
}

ReplayEvaluator::~ReplayEvaluator() {
  --live_evaluators;
  cancelled_.request_stop();
}

std::vector<Evaluation> ReplayEvaluator::evaluate(const std::vector<Schedule> &schedules,
                                                  Effort effort) {
  submit(schedules, effort);
  std::map<std::string, Evaluation> by_key;
  while (const auto evaluation = next(no_deadline))
    by_key[key_of(evaluation->schedule)] = *evaluation;
  std::vector<Evaluation> all;
  all.reserve(schedules.size());
  for (const Schedule &schedule : schedules) all.push_back(by_key.at(key_of(schedule)));
  return all;
}

// Enough that the devices do not wait, and no more, since later results choose better candidates.
size_t ReplayEvaluator::room() const {
  constexpr size_t least_on_a_cpu = 4;
  constexpr double margin = 1.3;
  const std::scoped_lock lock(mutex_);
  if (!job_.device.is_gpu) return pending_ > 0 ? 0 : std::max(least_on_a_cpu, workers_.size());
  const size_t batch = may_clone_ ? batcher_.size() : 1;
  const auto while_one_compiles = static_cast<size_t>(
      margin * batcher_.seconds() * static_cast<double>(devices_.size()) / run_seconds_);
  const size_t wanted = batch + std::clamp(while_one_compiles, batch, cores_for_one() * batch);
  return (wanted - std::min(wanted, pending_)) / batch * batch;
}

void ReplayEvaluator::submit(const std::vector<Schedule> &schedules, Effort effort) {
  std::unique_lock lock(mutex_);
  pending_ += schedules.size();
  const Limits limits{.seconds = compile_seconds_, .stop = cancelled_.get_token()};
  std::vector<Schedule> together;
  for (const Schedule &schedule : schedules)
    if (const auto known = built_.find(key_of(schedule));
        known != built_.end() && effort != Effort::final)
      ready_.push_back({known->second, effort});
    else if (effort == Effort::final || !may_clone_)
      batches_.push_back({{schedule}, effort, limits});
    else
      together.push_back(schedule);
  for (std::vector<Schedule> &batch : batcher_.split(together))
    batches_.push_back({std::move(batch), effort, limits});
  changed_.notify_all();
  lock.unlock();
  if (effort == Effort::final && job_.device.is_gpu) devices_.restart();
}

void ReplayEvaluator::cancel() {
  const std::scoped_lock lock(mutex_);
  std::exchange(cancelled_, {}).request_stop();
  batches_.clear();
  ready_.clear();
  measured_.clear();
  pending_ = 0;
}

std::optional<Evaluation> ReplayEvaluator::next(double deadline) {
  if (measured_.empty() && pending_ > 0) measure(take_ready(deadline));
  if (measured_.empty()) return std::nullopt;
  Evaluation first = std::move(measured_.front());
  measured_.pop_front();
  --pending_;
  return first;
}

/// One for each device, as far as there are any.
std::vector<ReplayEvaluator::Ready> ReplayEvaluator::take_ready(double deadline) {
  constexpr std::chrono::milliseconds poll(50);
  std::unique_lock lock(mutex_);
  const auto can_run = [&] {
    return !ready_.empty() && (job_.device.is_gpu || (batches_.empty() && compiling_ == 0));
  };
  while (true) {
    check_interrupt();
    if (failure_) std::rethrow_exception(failure_);
    if (seconds() >= deadline) return {};
    if (can_run()) break;
    changed_.wait_for(lock, poll);
  }
  std::vector<Ready> taken;
  do {
    taken.push_back(std::move(ready_.front()));
    ready_.pop_front();
  } while (!ready_.empty() && taken.size() < devices_.size() &&
           taken.back().effort == Effort::quick && ready_.front().effort == Effort::quick);
  return taken;
}

// Code that was seen before is not run again.
void ReplayEvaluator::measure(std::vector<Ready> ready) {
  constexpr double weight_of_the_latest = 0.1;
  std::vector<Evaluation *> unseen;
  std::vector<Evaluation *> seen;
  for (auto &[evaluation, effort] : ready) {
    if (evaluation.built == nullptr) continue;
    if (effort != Effort::final) built_.try_emplace(key_of(evaluation.schedule), evaluation);
    const auto [known, is_new] = verdicts_.try_emplace(evaluation.code, effort, Verdict{});
    const bool is_enough = !is_new && effort != Effort::final && known->second.first >= effort;
    (is_enough ? seen : unseen).push_back(&evaluation);
  }
  const Stopwatch watch;
  if (!unseen.empty()) devices_.assess(unseen, ready[0].effort);
  if (!seen.empty() || !unseen.empty())
    run_seconds_ += weight_of_the_latest * (watch.seconds() - run_seconds_);
  for (const Evaluation *one : unseen) verdicts_[one->code] = {ready[0].effort, one->verdict};
  for (Evaluation *one : seen) {
    one->verdict = verdicts_.at(one->code).second;
    one->verdict.reused = true;
  }
  for (Ready &one : ready) measured_.push_back(std::move(one.evaluation));
}

void ReplayEvaluator::work(const std::stop_token &stop) {
  std::unique_lock lock(mutex_);
  const auto has_turn = [&] { return !batches_.empty() && compiling_ < cores_for_one(); };
  while (changed_.wait(lock, stop, has_turn) && !stop.stop_requested()) {
    const Batch batch = std::move(batches_.front());
    batches_.pop_front();
    ++compiling_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      compile(batch);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) failure_ = failure;
    --compiling_;
    changed_.notify_all();
  }
}

void ReplayEvaluator::compile(const Batch &batch) {
  std::vector<Schedule> cloned;
  std::vector<Candidate> candidates;
  std::vector<Schedule> whole;
  for (const Schedule &schedule : batch.schedules) try {
      if (batch.limits.stop.stop_requested()) return;
      Candidate candidate = apply_schedule(job_.evidence, schedule);
      const bool clones =
          batch.effort != Effort::final && may_clone_ && can_be_cloned(job_, candidate);
      (clones ? cloned : whole).push_back(schedule);
      if (clones) candidates.push_back(std::move(candidate));
    } catch (const Error &error) {
      deliver(failure_of(schedule, error), batch);
    }
  if (batch.schedules.size() == 1 && !whole.empty()) return compile_whole(whole[0], batch);
  {
    const std::scoped_lock lock(mutex_); // other cores take these
    for (const Schedule &schedule : whole)
      if (!batch.limits.stop.stop_requested())
        batches_.push_front({{schedule}, batch.effort, batch.limits});
    changed_.notify_all();
  }
  if (!cloned.empty()) compile_clones(cloned, candidates, batch);
}

/// Whether even the unchanged kernel does. If not, bisecting a batch would only waste time.
bool ReplayEvaluator::clones_build(const Limits &limits) {
  std::call_once(clones_tested_, [&] {
    try {
      builder_.build_clones(std::vector<Candidate>(1), {limits.seconds});
    } catch (const CompileError &) {
      may_clone_ = false;
    }
  });
  return may_clone_;
}

void ReplayEvaluator::compile_clones(std::span<const Schedule> schedules,
                                     std::span<const Candidate> candidates, const Batch &batch) {
  std::vector<BuiltCandidate> built;
  const Stopwatch watch;
  try {
    built = builder_.build_clones(candidates, batch.limits);
  } catch (const Error &error) {
    const size_t half = schedules.size() / 2;
    if (batch.limits.stop.stop_requested()) return;
    if (half == 0 && dynamic_cast<const CompileStopped *>(&error) != nullptr)
      return deliver(failure_of(schedules[0], error), batch);
    if (half == 0) return compile_whole(schedules[0], batch);
    if (!clones_build(batch.limits))
      return compile({{schedules.begin(), schedules.end()}, batch.effort, batch.limits});
    compile_clones(schedules.first(half), candidates.first(half), batch);
    return compile_clones(schedules.subspan(half), candidates.subspan(half), batch);
  }
  std::vector<int> instructions;
  instructions.reserve(built.size());
  for (const BuiltCandidate &one : built)
    instructions.push_back(one.kernel_for(job_.samples.front()).instructions);
  {
    const std::scoped_lock lock(mutex_);
    batcher_.note(schedules, instructions, watch.seconds());
  }
  for (size_t i = 0; i < built.size(); ++i) try {
      builder_.read_back(built[i]);
      // Its patch then holds the general kernel to fewer registers.
      if (!built[i].assumption.empty() && can_fit_large_blocks(job_.evidence))
        built[i].assumption.clear();
      deliver(schedules[i], std::move(built[i]), batch);
    } catch (const Error &error) {
      deliver(failure_of(schedules[i], error), batch);
    }
}

void ReplayEvaluator::compile_whole(const Schedule &schedule, const Batch &batch) try {
  if (batch.effort != Effort::final)
    return deliver(schedule, builder_.build(schedule, LineNumbers::keep, batch.limits), batch);
  BuiltCandidate built;
  const Candidate candidate = apply_schedule(job_.evidence, schedule);
  parallel_for(2, [&](size_t task) {
    if (task == 0) built = builder_.build(schedule, LineNumbers::shift, batch.limits);
    if (task == 1) builder_.check_whole_file(candidate, batch.limits);
  });
  if (built.candidate.edits != candidate.edits)
    builder_.check_whole_file(built.candidate, batch.limits);
  deliver(schedule, std::move(built), batch);
} catch (const Error &error) {
  deliver(failure_of(schedule, error), batch);
}

void ReplayEvaluator::deliver(const Schedule &schedule, BuiltCandidate built, const Batch &batch) {
  Evaluation evaluation{.schedule = schedule,
                        .code = built.fingerprint(job_),
                        .form = built.candidate.launch.form,
                        .added_lines =
                            added_lines(unified_diff(job_.evidence.texts(), built.candidate.edits)),
                        .registers = built.kernel_for(job_.samples.front()).resources.registers,
                        .assumption = built.assumption};
  evaluation.built = std::make_shared<const BuiltCandidate>(std::move(built));
  deliver(std::move(evaluation), batch);
}

void ReplayEvaluator::deliver(Evaluation evaluation, const Batch &batch) {
  const std::scoped_lock lock(mutex_);
  if (!batch.limits.stop.stop_requested()) ready_.push_back({std::move(evaluation), batch.effort});
  changed_.notify_all();
}

} // namespace spillway
