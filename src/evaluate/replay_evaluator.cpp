#include "evaluate/replay_evaluator.h"

#include "evaluate/clones.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/unified_diff.h"

namespace spillway {
namespace {

constexpr size_t largest_batch = 24;
constexpr size_t instructions_in_a_batch = 16'000;
/// A batch may take this long, as a multiple of the baseline's compile. A longer one would spread
/// the cost of the headers further, but the search would wait for its results.
constexpr double longest_batch = 3;
constexpr double longest_batch_seconds_at_least = 2;

bool uses_clones(const Job &job) { return can_be_cloned(job, {}); }

size_t first_batch_size(const Job &job) {
  return uses_clones(job) ? std::clamp<size_t>(instructions_in_a_batch /
                                                   std::max(1, job.evidence.baseline.instructions),
                                               2, largest_batch * 2 / 3)
                          : 1;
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

ReplayEvaluator::ReplayEvaluator(const Job &job, CandidateBuilder &builder, DevicePool &devices,
                                 double compile_seconds)
    : job_(job), builder_(builder), devices_(devices), compile_seconds_(compile_seconds),
      batch_size_(first_batch_size(job)), batch_seconds_(2 * job.baseline.build_seconds) {
  const std::map<size_t, Timing> timings = devices.baseline_timings();
  run_seconds_ = first_run_seconds(job, timings.at(0));
  verdicts_[devices.own_tester().baseline().fingerprint(job)] = {
      Effort::careful, {.timings = timings, .overall = combine_timings(job, timings)}};
  for (size_t i = 0; i < core_count(); ++i)
    workers_.emplace_back([this](const std::stop_token &stop) { work(stop); });
}

ReplayEvaluator::~ReplayEvaluator() { cancelled_.request_stop(); }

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
  const auto while_one_compiles = static_cast<size_t>(
      margin * batch_seconds_ * static_cast<double>(devices_.size()) / run_seconds_);
  const size_t wanted =
      batch_size_ + std::clamp(while_one_compiles, batch_size_, workers_.size() * batch_size_);
  return (wanted - std::min(wanted, pending_)) / batch_size_ * batch_size_;
}

void ReplayEvaluator::submit(const std::vector<Schedule> &schedules, Effort effort) {
  std::unique_lock lock(mutex_);
  const size_t size = effort == Effort::final || !may_clone_ ? 1 : batch_size_;
  pending_ += schedules.size();
  const size_t older = batches_.size();
  for (const Schedule &schedule : schedules) {
    if (const auto known = built_.find(key_of(schedule));
        known != built_.end() && effort != Effort::final) {
      ready_.push_back({known->second, effort});
      continue;
    }
    if (batches_.size() == older || batches_.back().schedules.size() == size)
      batches_.push_back(
          {{}, effort, {.seconds = compile_seconds_, .stop = cancelled_.get_token()}});
    batches_.back().schedules.push_back(schedule);
  }
  changed_.notify_all();
  lock.unlock();
  if (effort == Effort::final && job_.device.is_gpu) devices_.own_tester().restart();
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
  while (changed_.wait(lock, stop, [&] { return !batches_.empty(); }) && !stop.stop_requested()) {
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
      const std::scoped_lock lock(mutex_);
      batch_size_ = 1;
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
  if (const std::scoped_lock lock(mutex_); 2 * schedules.size() > batch_size_) {
    const double allowed =
        std::max(longest_batch_seconds_at_least, longest_batch * job_.baseline.build_seconds);
    batch_seconds_ = watch.seconds();
    const auto fitting =
        static_cast<size_t>(static_cast<double>(schedules.size()) * allowed / batch_seconds_);
    batch_size_ = std::clamp<size_t>((batch_size_ + fitting) / 2, 2, largest_batch);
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
