#include "tune/tune.h"

#include "evaluate/device_pool.h"
#include "evaluate/replay_evaluator.h"
#include "machine/symbol.h"
#include "profile/profiling.h"
#include "source/kernel_lambda.h"
#include "support/interrupt.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "tune/priorities.h"
#include "tune/workload.h"

#include <future>

namespace spillway {
namespace {

constexpr double longest_default_seconds = 60;
constexpr double shortest_default_seconds = 15;

std::set<int> kernels_of(const Job &job) {
  std::set<int> kernels;
  for (const Sample &sample : job.samples)
    if (sample.is_main_run) kernels.insert(sample.kernel);
  return kernels;
}

std::string title_of(const Job &job) {
  const SourceKernel &source = job.evidence.source;
  return source.lambda != nullptr ? source.lambda->name : source.identifier;
}

/// Starting its runners, one batch of candidates, and the winner's confirmation.
double least_seconds_for(const Job &job) { return 2 + (3 * job.baseline.build_seconds); }

/// A search needs a few rounds of compiles, however long those take.
double shortest_seconds_for(std::span<const Job> jobs) {
  constexpr double rounds = 5;
  double seconds = shortest_default_seconds;
  for (const Job &job : jobs) seconds = std::max(seconds, rounds * job.baseline.build_seconds);
  return seconds;
}

std::optional<Profile> quick_profile(const Job &job) {
  constexpr uint64_t largest_memory = 256 << 20;
  constexpr int longest_kernel = 5000;
  const Sample &sample = job.samples.front();
  if (sample.memory_bytes > largest_memory || job.evidence.baseline.instructions > longest_kernel)
    return std::nullopt;
  return quick_profile(job.baseline, *job.evidence.program.parse(), job.evidence.target,
                       RecordingFile(sample.recording), sample.kernel, sample.index, sample.symbol);
}

CandidateCounts counts_of(const std::vector<Evaluation> &tried) {
  CandidateCounts counts;
  for (const Evaluation &one : tried)
    ++(one.verdict.reused                         ? counts.reused
       : one.verdict.outcome == Outcome::measured ? counts.measured
       : one.verdict.outcome == Outcome::wrong    ? counts.wrong
                                                  : counts.failed);
  return counts;
}

std::optional<std::string> idle_device_note(const DeviceInfo &device, const Geometry &geometry,
                                            double microseconds) {
  constexpr double long_enough_us = 50; // a shorter launch is mostly its own overhead
  const int64_t blocks = volume(geometry.grid);
  if (!device.is_gpu || 2 * blocks > device.units || microseconds < long_enough_us)
    return std::nullopt;
  return fmt::format("its grid has {} for the device's {} multiprocessors, so most are idle: "
                     "spread a serial loop over more blocks",
                     count_of(blocks, "block"), device.units);
}

class Tuner {
public:
  /// `watch` was started before the sources were sought.
  Tuner(Workload workload, const TuneOptions &options, Stopwatch watch)
      : workload_(std::move(workload)), options_(options), store_(options.store), watch_(watch),
        end_(std::max(options.budget_seconds.value_or(0),
                      watch.seconds() + (options.budget_seconds.value_or(0) / 2))) {
    for (Job &job : workload_.jobs) {
      job.twins = twins_of(job.device);
      job.evidence.has_tolerance = options.tolerance > 0;
      job.evidence.multiprocessors = job.device.is_gpu ? job.device.units : 0;
    }
    result_.device = workload_.device.name;
    result_.kernels = std::move(workload_.kernels);
    for (TunedKernel &kernel : result_.kernels)
      kernel.target =
          workload_.device.target.empty() ? workload_.device.name : workload_.device.target;
  }

  /// `on_failure` hears of a baseline that does not run, before its kernel is left alone.
  TuneResult run(const std::function<void(const RunError &)> &on_failure) {
    for (std::span<const Job> left = workload_.jobs; !left.empty();) {
      const std::span<const Job> group = left.first(group_size(left));
      tune_group(group, budget_for(group, left), on_failure);
      left = left.subspan(group.size());
    }
    result_.write_patch();
    result_.seconds = watch_.seconds();
    return std::move(result_);
  }

private:
  struct Winner {
    const Job *job = nullptr;
    Candidate candidate;
  };

  double share_of(std::span<const Job> jobs) const {
    double share = 1e-9;
    for (const Job &job : jobs)
      for (int kernel : kernels_of(job)) share += result_.kernels[kernel].share;
    return share;
  }

  /// Much of a short search is waiting, for a compile or for a runner to start. So several kernels
  /// are tuned at once, where the machine has the cores and the GPU the memory.
  size_t group_size(std::span<const Job> left) const {
    constexpr size_t cores_for_a_job = 4;
    constexpr size_t largest_group = 4;
    if (!left[0].device.is_gpu || options_.shard) return 1;
    const size_t most = std::min({left.size(), largest_group, core_count() / cores_for_a_job});
    size_t size = 1;
    for (uint64_t memory = device_memory_for(left[0]); size < most; ++size) {
      memory += device_memory_for(left[size]);
      if (memory > left[0].device.memory_bytes / 2) break;
    }
    return size;
  }

  /// What is left of the budget goes to the remaining groups by their share of GPU time. A part
  /// that is too short for a search is lengthened, so the lightest kernels may get none.
  std::optional<double> budget_for(std::span<const Job> group, std::span<const Job> left) const {
    if (!options_.budget_seconds)
      return std::max(shortest_seconds_for(group),
                      options_.kernel_pattern.empty()
                          ? std::min(1.0, 4 * share_of(group) / share_of(workload_.jobs)) *
                                longest_default_seconds
                          : longest_default_seconds);
    const double seconds = end_ - watch_.seconds();
    const double least = least_seconds_for(group[0]);
    if (left.size() < workload_.jobs.size() && seconds < least / 2) return std::nullopt;
    return std::min(seconds, std::max(least, seconds * share_of(group) / share_of(left)));
  }

  void tune_group(std::span<const Job> group, std::optional<double> budget,
                  const std::function<void(const RunError &)> &on_failure) {
    for (const Job &job : group) result_.originals.merge(job.files());
    const Edits earlier = result_.edits;
    std::vector<std::future<std::optional<Candidate>>> winners;
    for (const Job &job : group)
      winners.push_back(std::async(
          group.size() > 1 ? std::launch::async : std::launch::deferred,
          [&, signal = result_.signal] {
            if (signal != 0) throw Refusal("the run was interrupted before its turn");
            if (!budget) throw Refusal("the budget ran out before its turn");
            // A light kernel leaves the cores to the others after a while.
            const double part = 4 * share_of({&job, 1}) / share_of(group);
            return tune(
                job, std::min(*budget, std::max(shortest_seconds_for({&job, 1}), part * *budget)),
                earlier, &job == group.data());
          }));
    std::vector<Winner> found;
    for (auto [job, winner] : llvm::zip(group, winners)) try {
        if (auto candidate = winner.get()) found.push_back({&job, *std::move(candidate)});
      } catch (const Interrupted &interrupted) {
        if (&job == workload_.jobs.data()) throw; // there is nothing to report
        skip(job, interrupted);
      } catch (const Refusal &refusal) {
        skip(job, refusal.what());
      } catch (const RunError &error) {
        on_failure(error);
        skip(job, error.what());
      }
    for (std::span<const Winner> left = found; !left.empty();)
      left = left.subspan(accept_until_one_fails(left, earlier));
  }

  void skip(const Job &job, const Interrupted &interrupted) {
    result_.signal = interrupted.signal;
    skip(job, "the run was interrupted before a winner was confirmed");
  }

  void skip(const Job &job, const std::string &reason) {
    for (int kernel : kernels_of(job)) {
      result_.kernels[kernel].withdraw(""); // its winner may be described already
      result_.kernels[kernel].skipped = reason;
    }
  }

  /// It writes only to the results of the job's own kernels.
  std::optional<Candidate> tune(const Job &job, double budget_seconds, const Edits &earlier,
                                bool shows_progress) {
    announce(fmt::format("{}: tuning on {} for about {:.0f} s", title_of(job),
                         job.twins.empty()
                             ? job.device.name
                             : fmt::format("{} x {}", 1 + job.twins.size(), job.device.name),
                         budget_seconds));
    const Stopwatch watch;
    CandidateBuilder builder(job, result_.originals, earlier);
    const BuiltCandidate baseline = builder.baseline();
    // Shards divide the proposals by their order, which must not hang on a limit of time.
    auto counts = std::async(job.device.is_gpu ? std::launch::async : std::launch::deferred,
                             [&] { return options_.shard ? std::nullopt : quick_profile(job); });
    DevicePool devices(job, baseline, options_.tolerance, store_);
    AllProposals proposals = propose_moves(job.evidence);
    const std::optional<Profile> profile = counts.get();
    if (profile) order_by_counts(proposals.schedules, *profile);
    std::map<int, DeviceRates> rates;
    for (const int kernel : options_.shard ? std::set<int>{} : kernels_of(job))
      if (const auto own = devices.own_tester().rates_for(heaviest_of(job, kernel)))
        rates[kernel] = *own;

    ReplayEvaluator evaluator(job, builder, devices, std::clamp(budget_seconds / 3, 10.0, 30.0));
    SearchResult found = search(
        proposals.schedules,
        options_.shard ? std::vector<Schedule>{} : devices.known_leaders(proposals.schedules),
        evaluator,
        {.budget_seconds = std::max(budget_seconds / 2, budget_seconds - watch.seconds()),
         .compile_seconds = job.baseline.build_seconds,
         .allow_assumed = options_.allow_assumed,
         .has_tolerance = options_.tolerance > 0,
         .general = options_.general,
         .is_noisy = !job.device.is_gpu,
         .shard = options_.shard,
         .label = shows_progress ? title_of(job) : ""});
    found.refused.insert(found.refused.begin(), proposals.refused.begin(), proposals.refused.end());
    for (const int index : kernels_of(job)) {
      TunedKernel &kernel = result_.kernels[index];
      describe_search(kernel, job, found);
      describe_launches(index, job, baseline, devices, found);
      if (const size_t heaviest = heaviest_of(job, index); rates.contains(index))
        kernel.floor.emplace(rates.at(index),
                             profile && heaviest == 0 ? std::optional(profile->work())
                                                      : std::nullopt,
                             timings_of(devices, found).at(heaviest).candidate_us);
    }
    if (!found.winner) return std::nullopt;
    return found.winner->built->candidate;
  }

  /// A winner was built with the `earlier` edits, but not with those of its own group. So each is
  /// built beside those before it, all at once. Returns how many are settled.
  size_t accept_until_one_fails(std::span<const Winner> winners, const Edits &earlier) {
    std::vector<std::future<void>> checks;
    Edits before = result_.edits;
    for (const Winner &winner : winners) {
      checks.push_back(std::async(std::launch::async, [&, before] {
        if (before != earlier)
          CandidateBuilder(*winner.job, result_.originals, before)
              .check_whole_file(winner.candidate);
      }));
      append_new(before, winner.candidate.edits);
    }
    for (size_t i = 0; i < winners.size(); ++i) try {
        checks[i].get();
        accept(*winners[i].job, winners[i].candidate);
      } catch (const CompileError &error) {
        for (const int kernel : kernels_of(*winners[i].job))
          result_.kernels[kernel].withdraw(
              fmt::format("wrong: beside the other patches, {}", error.what()));
        return i + 1;
      } catch (const Interrupted &interrupted) {
        skip(*winners[i].job, interrupted);
        return i + 1;
      }
    return winners.size();
  }

  void accept(const Job &job, const Candidate &winner) {
    result_.kernel_patches.push_back({title_of(job), job.evidence.source.name, winner.edits});
    append_new(result_.edits, result_.kernel_patches.back().edits);
    if (!result_.unit && job.device.api == Api::cuda && job.baseline.has_host_code())
      result_.unit = job.baseline.unit;
  }

  static size_t heaviest_of(const Job &job, int kernel) {
    return std::ranges::find_if(job.samples,
                                [&](const Sample &sample) {
                                  return sample.is_main_run && sample.kernel == kernel;
                                }) -
           job.samples.begin();
  }

  static std::map<size_t, Timing> timings_of(const DevicePool &devices, const SearchResult &found) {
    return found.winner ? found.winner->verdict.timings : devices.baseline_timings();
  }

  static void describe_search(TunedKernel &kernel, const Job &job, const SearchResult &found) {
    kernel.place = job.evidence.source.name;
    kernel.candidates = counts_of(found.tried);
    kernel.tried = found.tried;
    kernel.refused = found.refused;
    kernel.unpatched = found.unpatched;
    kernel.notes = job.notes;
    for (const Evaluation &one : found.advice)
      kernel.advice.push_back({one.schedule, one.move_class(), one.verdict.speedup(),
                               one.conditions(), one.verdict.comparison.error});
    if (found.more_general)
      kernel.notes.push_back(fmt::format("--general gives {:.2f}x, whatever the values",
                                         found.more_general->verdict.speedup()));
    if (!found.winner) return;
    kernel.moves = found.winner->schedule;
    kernel.comparison = found.winner->verdict.comparison;
    kernel.checks = found.winner->verdict.checks;
    for (const std::string &condition : found.winner->conditions())
      kernel.notes.push_back("assumed: " + condition);
  }

  void describe_launches(int index, const Job &job, const BuiltCandidate &baseline,
                         DevicePool &devices, const SearchResult &found) {
    TunedKernel &kernel = result_.kernels[index];
    std::map<size_t, Timing> timings = timings_of(devices, found);
    std::erase_if(timings, [&](const auto &entry) {
      return !job.samples[entry.first].is_main_run || job.samples[entry.first].kernel != index;
    });
    kernel.timing = combine_timings(job, timings);
    kernel.general_speedup =
        has_pins(kernel.moves) ? found.general_speedup : kernel.timing.speedup();
    kernel.spread = devices.own_tester().spread();
    const Sample &heaviest = job.samples[heaviest_of(job, index)];
    const Geometry geometry =
        (found.winner ? *found.winner->built : baseline).executable_for(heaviest).geometry;
    if (const auto idle = idle_device_note(job.device, geometry, kernel.timing.candidate_us);
        idle && found.advice.empty())
      kernel.notes.push_back(*idle);
    if (devices.own_tester().is_cold())
      kernel.notes.emplace_back("it was timed with a cold cache, as the program runs it");
    if (job.device.api != Api::cuda) return;
    kernel.before = baseline.kernel_for(heaviest).resources;
    kernel.after = (found.winner ? *found.winner->built : baseline).kernel_for(heaviest).resources;
  }

  Workload workload_;
  const TuneOptions &options_;
  Store store_;
  TuneResult result_;
  Stopwatch watch_;
  double end_; ///< of the budget; a slow build of the sources leaves the search half of it
};

} // namespace

void TunedKernel::withdraw(std::string reason) {
  withdrawn = std::move(reason);
  moves.clear();
  general_speedup = 1;
  checks.clear();
  comparison = {};
  after = before;
  timing = {timing.baseline_us, timing.baseline_us, 1, 1};
}

double TuneResult::speedup() const {
  double left = 1;
  for (const TunedKernel &kernel : kernels)
    left -= kernel.share * (1 - (1 / kernel.timing.speedup()));
  return 1 / left;
}

Change TuneResult::change() const {
  return change_from_edits(originals, edits, patch.folder, start);
}

void TuneResult::write_patch() {
  patch = start.files.empty() ? unified_diff(originals, edits) : as_patch(change());
}

double TuneResult::time_left_us(const TunedKernel &kernel) const {
  return kernel_ns > 0 ? kernel_ns / 1e3 * kernel.share / kernel.timing.speedup()
                       : kernel.timing.candidate_us;
}

TuneResult tune_recording(const fs::path &recording, const TuneOptions &options) {
  const Stopwatch watch;
  const RecordingFile file(recording);
  TuneResult result =
      Tuner(jobs_from_recording(file, options), options, watch).run([](const RunError &) {});
  result.kernel_ns = file.recording().kernel_ns();
  result.copy_ns = file.recording().copy_ns;
  std::erase_if(result.kernels, [&](const TunedKernel &kernel) {
    return !kernel.skipped.empty() && !kernel_matches(options.kernel_pattern, kernel.symbol) &&
           !kernel_matches(options.kernel_pattern, kernel.name);
  });
  // One with no floor has all of its time to win, for all that is known.
  std::ranges::stable_sort(result.kernels, std::greater(), [&](const TunedKernel &kernel) {
    return std::pair(kernel.skipped.empty(),
                     result.time_left_us(kernel) *
                         (kernel.floor ? kernel.floor->winnable_share() : 1));
  });
  return result;
}

TuneResult tune_launch_file(const fs::path &launch_file, const TuneOptions &options) {
  const Stopwatch watch;
  const TempDir scratch;
  return Tuner(jobs_from_launch_file(launch_file, options, scratch / "launch"), options, watch)
      .run([&](const RunError &error) {
        throw InputError("{}: the launch does not fit its kernel, for {}. Check the buffers' "
                         "counts and the sizes",
                         launch_file.string(), error.what());
      });
}

} // namespace spillway
