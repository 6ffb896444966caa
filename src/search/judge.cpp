#include "search/judge.h"

#include "support/error.h"
#include "support/parallel.h"

namespace spillway {
namespace {

constexpr size_t most_runners = 8;
/// A runner holds the memory itself, the recorded copy, and inputs and outputs for each variation.
constexpr uint64_t copies_of_memory = 6;
constexpr double first_run_seconds = 300;
constexpr double clear_loss = 0.97;
constexpr double hopeless_slowdown = 2;
constexpr double worth_stopping_us = 1000;
constexpr double tolerated_slowdown = 0.98;

void note(Strings &checks, const std::string &inputs) {
  if (!contains(checks, inputs)) checks.push_back(inputs);
}

/// Its one buffer of floats may be an output, which it makes from data of another type.
bool reads_floats(const Sample &sample, const SourceKernel &kernel) {
  std::set<int> regions;
  for (const auto &[region, width] : sample.float_bytes) regions.insert(region);
  for (const auto &[region, members] : sample.float_members) regions.insert(region);
  const bool has_other_data = std::ranges::any_of(kernel.parameters, [](const Parameter &one) {
    return one.kind == Parameter::pointer && one.scalar.kind != Scalar::floating &&
           one.struct_floats.empty();
  });
  return regions.size() > 1 || !has_other_data ||
         !std::ranges::includes(sample.writable_regions, regions);
}

} // namespace

Timing combine_timings(const Job &job, const std::map<size_t, Timing> &timings) {
  double launches = 0;
  double microseconds = 0;
  double weight = 0;
  std::array<double, 3> after{}; // at the measured speed-up, at the lowest and at the highest
  for (const auto &[index, timing] : timings) {
    const Sample &sample = job.samples[index];
    launches += sample.count;
    microseconds += sample.count * timing.baseline_us;
    weight += sample.weight;
    after[0] += sample.weight / timing.speedup();
    after[1] += sample.weight / timing.lowest_speedup;
    after[2] += sample.weight / timing.highest_speedup;
  }
  if (timings.empty()) return {};
  const double mean = microseconds / launches;
  return {mean, mean * after[0] / weight, weight / after[1], weight / after[2]};
}

Judge::Judge(const Job &job, const DeviceInfo &device, Candidate baseline, double tolerance)
    : job_(job), baseline_(std::move(baseline)), tolerance_(tolerance) {
  uint64_t memory = 0;
  for (const Sample &sample : job.samples) {
    memory += copies_of_memory * sample.memory_bytes;
    const Request opening{.kind = Request::open,
                          .device = device,
                          .recording = job.recording,
                          .kernel = sample.kernel,
                          .sample = sample.index};
    benches_.push_back({.runner = Runner(opening, job.baseline.unit.source.parent_path()),
                        .in_search = benches_.empty() || (benches_.size() < most_runners &&
                                                          memory < job.device.memory_bytes)});
  }
  try {
    parallel_for(benches_.size(), [&](size_t i) {
      if (benches_[i].in_search) benches_[i].runner.start();
    });
    for (size_t i = 0; i < benches_.size(); ++i) run_baseline(i);
  } catch (const RunError &error) {
    throw RunError("it cannot be replayed unchanged: {}", error.what());
  }
}

void Judge::run_baseline(size_t sample) {
  Bench &bench = benches_[sample];
  const Reply reply = bench.runner.ask(
      {.kind = Request::run_baseline, .trial = trial_for(sample, baseline_)}, first_run_seconds);
  bench.baseline_us = median(reply.baseline_us);
  if (reply.comparison.verdict == Comparison::different)
    throw Refusal("its results differ from run to run by more than rounding (appends, or a race), "
                  "so no candidate can be checked against them");
  spread_ = std::max(spread_, reply.spread);
  if (!reply.matches_recording)
    throw Refusal(
        "a replay gives other results than the program got, so it depends on something that is not "
        "recorded (a surface, a device heap, memory outside its buffers) or on the order of its "
        "threads");
  if (!reply.writes_memory) bench.cleared_region = find_output_to_clear(sample);
  if (!reply.writes_memory && bench.cleared_region < 0 && sample == 0 &&
      !writes_on_random_floats(sample))
    throw Refusal("its main launch changes no memory, so a wrong candidate would go unnoticed");
  if (!bench.in_search) bench.runner.stop();
}

// An earlier launch may have left the very values that this one writes. Then a candidate that wrote
// nothing would pass, unless an output is cleared first.
int Judge::find_output_to_clear(size_t sample) {
  for (int region : job_.samples[sample].writable_regions) {
    Trial trial = trial_for(sample, baseline_);
    trial.variation.cleared_region = region;
    if (const auto reply = try_baseline(sample, trial); reply && reply->writes_memory)
      return region;
  }
  return -1;
}

// Zeros and NaNs can hide all that a launch does. Every winner is compared on random floats too.
bool Judge::writes_on_random_floats(size_t sample) {
  Trial trial = trial_for(sample, baseline_);
  trial.variation.scramble_floats = true;
  const auto reply = try_baseline(sample, trial);
  return benches_[sample].usable[baseline_key(trial)] = reply && reply->writes_memory;
}

std::map<size_t, Timing> Judge::baseline_timings() const {
  std::map<size_t, Timing> timings;
  for (size_t i = 0; i < benches_.size(); ++i)
    timings[i] = {benches_[i].baseline_us, benches_[i].baseline_us, 1, 1};
  return timings;
}

std::optional<Floor> Judge::floor_of(size_t sample) try {
  const Floor floor = ask(sample, Request::floor, trial_for(sample, baseline_)).memory_floor;
  if (!benches_[sample].in_search) benches_[sample].runner.stop();
  return floor;
} catch (const Error &) {
  return std::nullopt; // there is no room for the copy
}

Trial Judge::trial_for(size_t index, const Candidate &candidate) const {
  const Sample &sample = job_.samples[index];
  return {.baseline = baseline_.executable_for(sample, job_),
          .candidate = candidate.executable_for(sample, job_),
          .variation = {.cleared_region = benches_[index].cleared_region},
          .float_bytes = sample.float_bytes,
          .tolerance = tolerance_,
          .float_members = sample.float_members};
}

Reply Judge::ask(size_t sample, Request::Kind kind, const Trial &trial, int pairs) {
  // An OpenCL driver may finish compiling at the first launch; memory may have to cross to the
  // host.
  const double compiling =
      job_.device.api == Api::opencl ? 15 + (4 * job_.baseline.build_seconds) : 5;
  const double copying = static_cast<double>(job_.samples[sample].memory_bytes) / 50e6;
  const double running = 20 * (pairs + 5) * benches_[sample].baseline_us / 1e6;
  return benches_[sample].runner.ask({.kind = kind, .trial = trial, .pairs = pairs},
                                     compiling + copying + running);
}

bool Judge::matches(size_t sample, const Trial &trial, const std::string &inputs,
                    Verdict &verdict) {
  const Reply reply = ask(sample, Request::compare, trial);
  const Comparison comparison = reply.comparison;
  benches_[sample].compared_us = reply.candidate_us.at(0);
  verdict.comparison = {std::max(verdict.comparison.verdict, comparison.verdict),
                        std::max(verdict.comparison.error, comparison.error)};
  if (comparison.verdict != Comparison::different) {
    note(verdict.checks, inputs);
    return true;
  }
  verdict.outcome = CandidateResult::wrong;
  verdict.reason = "other results on " + inputs;
  return false;
}

std::optional<Reply> Judge::try_baseline(size_t sample, const Trial &trial) try {
  Reply reply = ask(sample, Request::run_baseline, trial);
  if (reply.comparison.verdict == Comparison::different) return std::nullopt;
  return reply;
} catch (const RunError &) {
  return std::nullopt;
}

bool Judge::baseline_bears(size_t sample, const Trial &trial) {
  const auto [known, is_new] = benches_[sample].usable.try_emplace(baseline_key(trial), false);
  if (is_new) known->second = try_baseline(sample, trial).has_value();
  return known->second;
}

/// Ways to make the general version run, the most faithful first.
std::vector<Trial> Judge::guard_failures(size_t index, const Candidate &candidate) const {
  const Sample &sample = job_.samples[index];
  const Candidate::Versions &versions = candidate.versions.at(sample.symbol);
  Trial base = trial_for(index, candidate);
  base.candidate.geometry = base.baseline.geometry;
  if (candidate.variant.form != Variant::guard_in_kernel) {
    base.candidate.symbol = versions.general.symbol;
    const bool has_general =
        !versions.special || versions.special->symbol != versions.general.symbol;
    return has_general && candidate.variant.form != Variant::plain ? std::vector{base}
                                                                   : std::vector<Trial>{};
  }
  std::vector<Trial> trials;
  for (const auto &[input, value] : candidate.variant.guard.integers) {
    const Parameter &integer = input.in(job_.subject.source);
    trials.push_back(base);
    trials.back().variation.integers = {{input.position, integer.offset, integer.bytes,
                                         value == 0  ? 1
                                         : value > 0 ? value - 1
                                                     : value + 1}};
  }
  for (const auto &[size, value] : candidate.variant.guard.sizes) {
    Geometry other = base.baseline.geometry;
    int64_t &changed = (size.kind == LaunchSize::block ? other.block : other.grid)[size.dimension];
    changed = changed > 1 ? changed / 2 : 2;
    trials.push_back(base);
    trials.back().baseline.geometry = trials.back().candidate.geometry = other;
  }
  return trials;
}

// Whole numbers round alike however they are fused, so the recorded inputs may show nothing.
bool Judge::rounds_alike(size_t sample, const Candidate &candidate, Verdict &verdict) const {
  if (tolerance_ > 0 || !candidate.other_rounding) return true;
  const std::string other = candidate.other_rounding(job_.samples[sample]);
  if (other.empty()) return true;
  verdict.outcome = CandidateResult::wrong;
  verdict.reason = "other rounding, and no random floats could be tried: " + other;
  return false;
}

bool Judge::check_other_inputs(size_t sample, const Candidate &candidate, Effort effort,
                               Verdict &verdict) {
  Trial random = trial_for(sample, candidate);
  random.variation.scramble_floats = true;
  const bool scrambles = (!random.float_bytes.empty() || !random.float_members.empty()) &&
                         baseline_bears(sample, random);
  if (scrambles && !matches(sample, random, "random floats", verdict)) return false;
  const bool covers = scrambles && reads_floats(job_.samples[sample], job_.subject.source);
  if (!covers && effort != Effort::quick && !rounds_alike(sample, candidate, verdict)) return false;
  for (Trial &trial : guard_failures(sample, candidate)) {
    trial.variation.scramble_floats = scrambles;
    if (baseline_bears(sample, trial))
      return matches(sample, trial, "a launch that fails its guard", verdict);
  }
  return true;
}

// A first run is cold, so it takes a second slow one to give up on a candidate.
std::optional<Timing> Judge::hopeless_timing(size_t sample, const Trial &trial) {
  const Bench &bench = benches_[sample];
  const double limit = hopeless_slowdown * bench.baseline_us;
  if (bench.compared_us < limit || bench.compared_us < worth_stopping_us) return std::nullopt;
  const double again = ask(sample, Request::compare, trial).candidate_us.at(0);
  if (again < limit) return std::nullopt;
  return summarize({bench.baseline_us}, {std::min(again, bench.compared_us)});
}

int Judge::pairs_for(size_t sample, Effort effort) const {
  struct Allowance {
    double microseconds;
    double fewest;
    double most;
  };
  constexpr std::array allowances{Allowance{10e3, 3, 15}, Allowance{50e3, 7, 41},
                                  Allowance{250e3, 11, 101}};
  const Allowance &allowed = allowances.at(static_cast<size_t>(effort));
  const double patience = job_.device.is_gpu ? 1 : 8; // a CPU is shared, and its times scatter
  return std::clamp(patience * allowed.microseconds / benches_[sample].baseline_us, allowed.fewest,
                    allowed.most);
}

bool Judge::assess_sample(size_t index, const Candidate &candidate, Effort effort,
                          Verdict &verdict) {
  const Sample &sample = job_.samples[index];
  const Trial trial = trial_for(index, candidate);
  const double baseline_us = benches_[index].baseline_us;
  if (candidate.kernel_for(sample).same_code(baseline_.kernel_for(sample)) &&
      trial.candidate.geometry == trial.baseline.geometry) {
    verdict.timings[index] = {baseline_us, baseline_us, 1, 1};
    return true;
  }
  if (!matches(index, trial, "the recorded inputs", verdict)) return false;
  if (const auto slow = effort == Effort::quick ? hopeless_timing(index, trial) : std::nullopt) {
    verdict.timings[index] = *slow;
    verdict.slows_a_launch = true;
    return false;
  }
  const Reply timed = ask(index, Request::time, trial, pairs_for(index, effort));
  if (timed.comparison.verdict == Comparison::different) {
    verdict = {.outcome = CandidateResult::wrong, .reason = "other results when run again"};
    return false;
  }
  const Timing &timing = verdict.timings[index] = summarize(timed.baseline_us, timed.candidate_us);
  const bool surely = effort == Effort::quick ? timing.speedup() < 0.9 : timing.highest_speedup < 1;
  verdict.slows_a_launch |= timing.speedup() < tolerated_slowdown && surely;
  if (effort == Effort::quick && index == 0 && timing.speedup() < clear_loss) return false;
  return (effort != Effort::final && (index > 0 || timing.speedup() < 1)) ||
         check_other_inputs(index, candidate, effort, verdict);
}

Verdict Judge::assess(const Candidate &candidate, Effort effort) {
  Verdict verdict;
  try {
    if (effort == Effort::final)
      parallel_for(benches_.size(), [&](size_t i) {
        benches_[i].runner.stop();
        if (benches_[i].in_search) benches_[i].runner.start();
      });
    for (size_t i = 0; i < benches_.size(); ++i) {
      if (!benches_[i].in_search && effort != Effort::final) continue;
      const bool go_on = assess_sample(i, candidate, effort, verdict);
      if (!benches_[i].in_search) benches_[i].runner.stop();
      if (!go_on) break;
    }
  } catch (const Error &error) {
    return {.outcome = CandidateResult::failed, .reason = error.what()};
  }
  verdict.overall = combine_timings(job_, verdict.timings);
  return verdict;
}

} // namespace spillway
