#include "evaluate/tester.h"

#include "support/error.h"
#include "support/parallel.h"

#include <llvm/Support/SaveAndRestore.h>

namespace spillway {
namespace {

constexpr size_t most_runners = 8;
/// A runner holds the memory itself, the recorded copy, and inputs and outputs for each variation.
constexpr uint64_t copies_of_memory = 6;
constexpr double first_run_seconds = 300;
constexpr double clear_loss = 0.97;
/// A first run tells this much of a candidate, where the launch takes this long.
constexpr double hopeless_slowdown = 2;
constexpr double hopeless_slowdown_on_a_gpu = 1.2;
constexpr double worth_stopping_us = 300;
/// A launch this long is warm after its first run.
constexpr double long_launch_us = 1000;
constexpr double tolerated_slowdown = 0.98;
/// With no tolerance of the user's, sums in another order are only offered, with their error.
constexpr double tolerance_of_an_offer = 1e-2;

void note(Strings &checks, const std::string &inputs) {
  if (!contains(checks, inputs)) checks.push_back(inputs);
}

/// For a launch or for data other than the recorded ones.
bool is_too_slow(const Timing &timing) {
  constexpr double resolution_us = 0.3;
  return timing.speedup() < least_speedup_elsewhere && timing.highest_speedup < 1 &&
         timing.candidate_us > timing.baseline_us + resolution_us;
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

uint64_t device_memory_for(const Job &job) {
  constexpr uint64_t for_a_context = 600 << 20;
  uint64_t memory = 0;
  for (const Sample &sample : job.samples)
    memory += for_a_context + (copies_of_memory * sample.memory_bytes);
  return memory;
}

Tester::Tester(const Job &job, const DeviceInfo &device, BuiltCandidate baseline, double tolerance)
    : job_(job), baseline_(std::move(baseline)), tolerance_(tolerance) {
  uint64_t memory = 0;
  for (const Sample &sample : job.samples) {
    memory += copies_of_memory * sample.memory_bytes;
    const Request opening{.kind = Request::open,
                          .device = device,
                          .recording = sample.recording,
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

void Tester::run_baseline(size_t sample) {
  Bench &bench = benches_[sample];
  const Reply reply = bench.runner.ask(
      {.kind = Request::run_baseline, .replay = replay_for(sample, baseline_)}, first_run_seconds);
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
  match_cache(sample);
  if (!bench.in_search) bench.runner.stop();
}

// A replay leaves a small launch's data in the cache. A program that goes through much other data
// between two such launches does not, and its own time for the launch then shows that.
void Tester::match_cache(size_t sample) {
  constexpr double clear_difference = 1.08;
  constexpr int pairs = 5;
  Bench &bench = benches_[sample];
  const double recorded = job_.samples[sample].recorded_us;
  if (job_.device.api != Api::cuda || recorded == 0 || bench.baseline_us > long_launch_us) return;
  const auto time = [&](bool is_cold) {
    bench.is_cold = is_cold;
    return median(ask(sample, Request::time, replay_for(sample, baseline_), pairs).baseline_us);
  };
  const double warm = bench.baseline_us = time(false);
  if (recorded < clear_difference * warm) return;
  const double cold = time(true);
  bench.is_cold = cold > clear_difference * warm && std::abs(cold - recorded) < recorded - warm;
  if (bench.is_cold) bench.baseline_us = cold;
}

// An earlier launch may have left the very values that this one writes. Then a candidate that wrote
// nothing would pass, unless an output is cleared first. A buffer that the launch restores is
// surely one. Any other may be an input, so it serves only if a parameter lets the kernel write it.
int Tester::find_output_to_clear(size_t index) {
  const Sample &sample = job_.samples[index];
  int writable = -1;
  for (const std::set<int> &regions : {sample.writable_regions, sample.indirect_regions})
    for (const int region : regions) {
      Replay replay = replay_for(index, baseline_);
      replay.variation.cleared_region = region;
      const auto reply = try_baseline(index, replay);
      if (!reply || !reply->writes_memory) continue;
      if (reply->matches_recording) return region;
      if (writable < 0 && sample.writable_regions.contains(region)) writable = region;
    }
  return writable;
}

// Zeros and NaNs can hide all that a launch does. Every winner is compared on random floats too.
bool Tester::writes_on_random_floats(size_t sample) {
  Replay replay = replay_for(sample, baseline_);
  replay.variation.scramble_floats = true;
  const auto reply = try_baseline(sample, replay);
  return benches_[sample].usable[baseline_key(replay)] = reply && reply->writes_memory;
}

std::map<size_t, Timing> Tester::baseline_timings() const {
  std::map<size_t, Timing> timings;
  for (size_t i = 0; i < benches_.size(); ++i)
    timings[i] = {benches_[i].baseline_us, benches_[i].baseline_us, 1, 1};
  return timings;
}

std::optional<DeviceRates> Tester::rates_for(size_t sample) try {
  const DeviceRates rates = ask(sample, Request::floor, replay_for(sample, baseline_)).rates;
  if (!benches_[sample].in_search) benches_[sample].runner.stop();
  return rates;
} catch (const Error &) {
  return std::nullopt; // there is no room for the copy
}

Replay Tester::replay_for(size_t index, const BuiltCandidate &candidate) const {
  const Sample &sample = job_.samples[index];
  return {.baseline = baseline_.executable_for(sample),
          .candidate = candidate.executable_for(sample),
          .variation = {.cleared_region = benches_[index].cleared_region},
          .float_bytes = sample.float_bytes,
          .tolerance = tolerance_,
          .float_members = sample.float_members,
          .is_cold = benches_[index].is_cold};
}

Reply Tester::ask(size_t sample, Request::Kind kind, const Replay &replay, int pairs) {
  // An OpenCL driver may finish compiling at the first launch; memory may have to cross to the
  // host.
  const double compiling =
      job_.device.api == Api::opencl ? 15 + (4 * job_.baseline.build_seconds) : 5;
  const double copying = static_cast<double>(job_.samples[sample].memory_bytes) / 50e6;
  const double running = 20 * (pairs + 5) * benches_[sample].baseline_us / 1e6;
  return benches_[sample].runner.ask(
      {.kind = kind,
       .replay = replay,
       .pairs = pairs,
       .warms_up = !job_.device.is_gpu || benches_[sample].baseline_us < long_launch_us},
      compiling + copying + running);
}

bool Tester::matches(size_t sample, const Replay &replay, const std::string &inputs,
                     Verdict &verdict) {
  const Reply reply = ask(sample, Request::compare, replay);
  const Comparison comparison = reply.comparison;
  benches_[sample].compared_us = reply.candidate_us.at(0);
  verdict.comparison = {std::max(verdict.comparison.verdict, comparison.verdict),
                        std::max(verdict.comparison.error, comparison.error)};
  if (comparison.verdict != Comparison::different) {
    note(verdict.checks, inputs);
    return true;
  }
  verdict.outcome = Outcome::wrong;
  verdict.reason = "other results on " + inputs;
  return false;
}

std::optional<Reply> Tester::try_baseline(size_t sample, const Replay &replay) try {
  Reply reply = ask(sample, Request::run_baseline, replay);
  if (reply.comparison.verdict == Comparison::different) return std::nullopt;
  return reply;
} catch (const RunError &) {
  return std::nullopt;
}

bool Tester::baseline_bears(size_t sample, const Replay &replay) {
  const auto [known, is_new] = benches_[sample].usable.try_emplace(baseline_key(replay), false);
  if (is_new) known->second = try_baseline(sample, replay).has_value();
  return known->second;
}

/// For a guard in the kernel: ways to make it fail, the most faithful first.
std::vector<Replay> Tester::guard_failures(size_t index, const BuiltCandidate &candidate) const {
  const Guard &guard = candidate.candidate.launch.guard;
  Replay base = replay_for(index, candidate);
  base.candidate.geometry = base.baseline.geometry;
  std::vector<Replay> replays;
  for (const Fact &fact : guard.facts) {
    if (fact.kind == Fact::below || !fact.holds_for(job_.samples[index].known)) continue;
    const int64_t value = job_.samples[index].known.integers.at(fact.input);
    const Parameter &integer = fact.input.in(job_.evidence.source);
    replays.emplace_back(base).variation.integers = {
        {fact.input.position, integer.offset, integer.bytes, value > 0 ? value - 1 : value + 1}};
  }
  for (const auto &[size, value] : guard.sizes) {
    Geometry other = base.baseline.geometry;
    int64_t &changed = (size.kind == LaunchSize::block ? other.block : other.grid)[size.dimension];
    changed = changed > 1 ? changed / 2 : 2;
    Replay &replay = replays.emplace_back(base);
    replay.baseline.geometry = replay.candidate.geometry = other;
  }
  return replays;
}

bool Tester::scrambles(size_t sample) {
  Replay random = replay_for(sample, baseline_);
  random.variation.scramble_floats = true;
  return (!random.float_bytes.empty() || !random.float_members.empty()) &&
         baseline_bears(sample, random);
}

// Whole numbers round alike however they are fused, so the recorded inputs may show nothing.
bool Tester::check_random_floats(size_t sample, const BuiltCandidate &candidate, Effort effort,
                                 Verdict &verdict) {
  Replay random = replay_for(sample, candidate);
  random.variation.scramble_floats = true;
  if (scrambles(sample) && !matches(sample, random, "random floats", verdict)) return false;
  if (effort != Effort::final || tolerance_ > 0 || !candidate.other_rounding ||
      (scrambles(sample) && reads_floats(job_.samples[sample], job_.evidence.source)))
    return true;
  const std::string other = candidate.other_rounding(job_.samples[sample]);
  if (other.empty()) return true;
  verdict.outcome = Outcome::wrong;
  verdict.reason = "other rounding, and no random floats could be tried: " + other;
  return false;
}

Timing Tester::time_carefully(size_t sample, const Replay &replay) {
  const Reply timed = ask(sample, Request::time, replay, pairs_for(sample, Effort::careful));
  return summarize(timed.baseline_us, timed.candidate_us);
}

double Tester::time_elsewhere(size_t sample, const Replay &replay, const std::string &inputs,
                              Verdict &verdict) {
  const Timing timing = time_carefully(sample, replay);
  if (is_too_slow(timing)) {
    verdict.slows_a_launch = true;
    verdict.reason =
        fmt::format("it takes {:.2f} times as long on {}", 1 / timing.speedup(), inputs);
  }
  return timing.speedup();
}

/// What the patch runs for a launch that fails its guard, or a part of that.
bool Tester::check_fallbacks(size_t index, const BuiltCandidate &candidate, Verdict &verdict) {
  const Sample &sample = job_.samples[index];
  const std::string inputs = "a launch that fails its guard";
  const LaunchPlan &launch = candidate.candidate.launch;
  std::vector<Replay> replays;
  if (launch.form == LaunchPlan::guard_in_kernel) {
    for (const Replay &replay : guard_failures(index, candidate))
      if (replays.empty() && baseline_bears(index, replay)) replays.push_back(replay);
  } else if (launch.form == LaunchPlan::guard_at_launch && launch.takes(sample.known)) {
    for (const Version version : {Version::general, Version::unpinned})
      if (candidate.versions.at(sample.symbol).contains(version))
        replays.emplace_back(replay_for(index, candidate)).candidate =
            candidate.executable_for(sample, version);
  }
  for (const Replay &replay : replays) {
    Replay random = replay;
    random.variation.scramble_floats = scrambles(index);
    if (!matches(index, baseline_bears(index, random) ? random : replay, inputs, verdict))
      return false;
    const Kernel &general = candidate.versions.at(sample.symbol).at(Version::general);
    const bool is_unchanged = replay.candidate.symbol == general.symbol &&
                              general.same_code(baseline_.kernel_for(sample));
    if (index == 0)
      verdict.fallback_speedup = is_unchanged ? 1 : time_elsewhere(index, replay, inputs, verdict);
  }
  return true;
}

/// A part of the main launch's blocks stands for a smaller problem.
void Tester::time_smaller_grids(const BuiltCandidate &candidate, Verdict &verdict) {
  const LaunchPlan &launch = candidate.candidate.launch;
  Sample smaller = job_.samples.front();
  Dim3 &grid = smaller.known.geometry.grid;
  if (!launch.relaunch || launch.relaunch->adds_threads ||
      launch.geometry_for(smaller.known) == smaller.known.geometry ||
      job_.evidence.dependence.orders_memory) // such a kernel may wait for the missing blocks
    return;
  for (int64_t least = volume(grid) * 3 / 4; volume(grid) > 1; least = volume(grid)) {
    int64_t &side = *std::ranges::max_element(grid);
    const int64_t multiple =
        launch.regrouping ? launch.regrouping->grid_multiple(static_cast<int>(&side - grid.data()))
                          : 1;
    side = side * 2 / 3 / multiple * multiple;
    if (side == 0 || !launch.takes(smaller.known)) return;
    Replay replay = replay_for(0, candidate);
    replay.baseline = baseline_.executable_for(smaller);
    replay.candidate = candidate.executable_for(smaller);
    if (!baseline_bears(0, replay) || !matches(0, replay, "smaller grids", verdict)) return;
    if (is_too_slow(time_carefully(0, replay))) {
      verdict.least_blocks = least;
      return;
    }
  }
}

/// Which way a branch goes, and so what a select costs, follows the size and the sign of the data.
void Tester::time_other_data(const BuiltCandidate &candidate, Verdict &verdict) {
  constexpr std::array variations{std::pair{16.0, "larger values"},
                                  std::pair{1 / 16.0, "smaller values"},
                                  std::pair{-1.0, "values of the other sign"}};
  for (const auto &[scale, inputs] : variations) {
    Replay replay = replay_for(0, candidate);
    replay.variation.scramble_floats = true;
    replay.variation.float_scale = scale;
    if (!scrambles(0) || !baseline_bears(0, replay)) continue;
    if (!matches(0, replay, inputs, verdict)) return;
    time_elsewhere(0, replay, inputs, verdict);
  }
}

// On a CPU a first run is cold, so it takes a second slow one to give up on a candidate. The whole
// device may have slowed since the baseline was timed, so that runs again too.
std::optional<Timing> Tester::hopeless_timing(size_t sample, const Replay &replay) {
  const Bench &bench = benches_[sample];
  const double slowdown = job_.device.is_gpu ? hopeless_slowdown_on_a_gpu : hopeless_slowdown;
  if (bench.compared_us < std::max(slowdown * bench.baseline_us, worth_stopping_us))
    return std::nullopt;
  const auto time = [&](const Replay &one) {
    return ask(sample, Request::compare, one).candidate_us.at(0);
  };
  const double candidate_us = std::min(bench.compared_us, time(replay));
  if (candidate_us < slowdown * bench.baseline_us) return std::nullopt;
  const double baseline_us = time(replay_for(sample, baseline_));
  if (candidate_us < slowdown * baseline_us) return std::nullopt;
  return summarize({baseline_us}, {candidate_us});
}

int Tester::pairs_for(size_t sample, Effort effort) const {
  struct Allowance {
    double microseconds;
    double fewest;
    double most;
  };
  constexpr std::array allowances{Allowance{3e3, 2, 9}, Allowance{20e3, 7, 31},
                                  Allowance{100e3, 9, 101}};
  const Allowance &allowed = allowances.at(static_cast<size_t>(effort));
  const double patience = job_.device.is_gpu ? 1 : 20; // a CPU is shared, and its times scatter
  return std::clamp(patience * allowed.microseconds / benches_[sample].baseline_us, allowed.fewest,
                    allowed.most);
}

bool Tester::assess_sample(size_t index, const BuiltCandidate &candidate, Effort effort,
                           Verdict &verdict) {
  const Sample &sample = job_.samples[index];
  const Replay replay = replay_for(index, candidate);
  const double baseline_us = benches_[index].baseline_us;
  if (candidate.kernel_for(sample).same_code(baseline_.kernel_for(sample)) &&
      replay.candidate.geometry == replay.baseline.geometry) {
    verdict.timings[index] = {baseline_us, baseline_us, 1, 1};
    return true;
  }
  if (!matches(index, replay, "the recorded inputs", verdict)) return false;
  if (const auto slow = effort == Effort::quick ? hopeless_timing(index, replay) : std::nullopt) {
    verdict.timings[index] = *slow;
    verdict.slows_a_launch = true;
    return false;
  }
  const Reply timed = ask(index, Request::time, replay, pairs_for(index, effort));
  if (timed.comparison.verdict == Comparison::different) {
    verdict = {.outcome = Outcome::wrong, .reason = "other results when run again"};
    return false;
  }
  const Timing &timing = verdict.timings[index] = summarize(timed.baseline_us, timed.candidate_us);
  const bool surely = effort == Effort::quick ? timing.speedup() < 0.9 : timing.highest_speedup < 1;
  verdict.slows_a_launch |= timing.speedup() < tolerated_slowdown && surely;
  if (effort == Effort::quick && index == 0 && timing.speedup() < clear_loss) return false;
  if (effort != Effort::final && (index > 0 || timing.speedup() < 1)) return true;
  // A guard in the kernel changes the code behind it too, which the search should know early.
  const bool checks_fallbacks =
      effort == Effort::final || (job_.device.is_gpu && timing.speedup() >= smallest_gain &&
                                  candidate.candidate.launch.form == LaunchPlan::guard_in_kernel);
  return check_random_floats(index, candidate, effort, verdict) &&
         (!checks_fallbacks || check_fallbacks(index, candidate, verdict));
}

void Tester::restart() try {
  parallel_for(benches_.size(), [&](size_t i) {
    benches_[i].runner.stop();
    if (benches_[i].in_search) benches_[i].runner.start();
  });
  is_restarted_ = true;
} catch (const Error &) {
  return; // the next request meets it again, and makes a verdict of it
}

Verdict Tester::assess(const BuiltCandidate &candidate, const Schedule &schedule, Effort effort) {
  Verdict verdict;
  const llvm::SaveAndRestore tolerance(
      tolerance_, tolerance_ == 0 && reorders(schedule) ? tolerance_of_an_offer : tolerance_);
  if (effort == Effort::final && !is_restarted_) restart();
  is_restarted_ = false;
  try {
    for (size_t i = 0; i < benches_.size(); ++i) {
      if (!benches_[i].in_search && effort != Effort::final) continue;
      const bool go_on = assess_sample(i, candidate, effort, verdict);
      if (!benches_[i].in_search) benches_[i].runner.stop();
      if (!go_on) break;
    }
    if (effort == Effort::final && verdict.outcome == Outcome::measured &&
        std::ranges::any_of(schedule, [](const Step &step) { return step.move->depends_on_data; }))
      time_other_data(candidate, verdict);
    if (effort == Effort::final && verdict.outcome == Outcome::measured)
      time_smaller_grids(candidate, verdict);
  } catch (const Error &error) {
    return {.outcome = Outcome::failed, .reason = error.what()};
  }
  verdict.overall = combine_timings(job_, verdict.timings);
  return verdict;
}

} // namespace spillway
