#include "search/tune.h"

#include "machine/symbol.h"
#include "search/priorities.h"
#include "search/profiling.h"
#include "search/strategy.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/progress.h"

#include <future>

namespace spillway {
namespace {

constexpr double longest_default_seconds = 60;
constexpr double shortest_default_seconds = 15;
constexpr double part_that_matters = 0.1;

std::set<int> kernels_of(const Job &job) {
  std::set<int> kernels;
  for (const Sample &sample : job.samples) kernels.insert(sample.kernel);
  return kernels;
}

/// No move changes an algorithm, so this is only said.
std::optional<std::string> idle_device_note(const DeviceInfo &device, const Sample &sample,
                                            double microseconds) {
  constexpr double long_enough_us = 50; // a shorter launch is mostly its own overhead
  const int64_t blocks = volume(sample.known.geometry.grid);
  if (!device.is_gpu || 2 * blocks > device.units || microseconds < long_enough_us)
    return std::nullopt;
  return fmt::format("its grid has {} for the device's {} multiprocessors, so most are idle: "
                     "spread a serial loop over more blocks",
                     count_of(blocks, "block"), device.units);
}

class Tuner {
public:
  Tuner(Workload workload, const TuneOptions &options)
      : workload_(std::move(workload)), options_(options), store_(options.store) {
    for (Job &job : workload_.jobs) {
      job.twins = twins_of(job.device);
      job.subject.has_tolerance = options.tolerance > 0;
      job.subject.multiprocessors = job.device.is_gpu ? job.device.units : 0;
    }
    result_.device = workload_.device.name;
    result_.kernels = std::move(workload_.kernels);
    for (TunedKernel &kernel : result_.kernels)
      kernel.target =
          workload_.device.target.empty() ? workload_.device.name : workload_.device.target;
  }

  /// `on_failure` hears of a baseline that does not run, before its kernel is left alone.
  TuneResult run(const std::function<void(const RunError &)> &on_failure) {
    for (size_t i = 0; i < workload_.jobs.size(); ++i) {
      const Job &job = workload_.jobs[i];
      try {
        tune(job, budget_for(i));
      } catch (const Refusal &refusal) {
        skip(job, refusal.what());
      } catch (const RunError &error) {
        on_failure(error);
        skip(job, error.what());
      }
    }
    result_.patch = unified_diff(result_.originals, result_.edits);
    return std::move(result_);
  }

private:
  double share_of(const Job &job) const {
    double share = 1e-9;
    for (int kernel : kernels_of(job)) share += result_.kernels[kernel].share;
    return share;
  }

  /// What is left of the budget goes to the remaining kernels by their share of GPU time. One that
  /// matters keeps its part even when those before it ran over theirs.
  double budget_for(size_t job) const {
    const double share = share_of(workload_.jobs[job]);
    if (!options_.budget_seconds)
      return options_.kernel_pattern.empty()
                 ? std::clamp(4 * share * longest_default_seconds, shortest_default_seconds,
                              longest_default_seconds)
                 : longest_default_seconds;
    const double left = *options_.budget_seconds - watch_.seconds();
    const double part = share / share_from(0);
    const double kept = part >= part_that_matters ? part * *options_.budget_seconds : 0;
    if (left <= 0 && kept == 0 && job > 0) throw Refusal("the budget ran out before its turn");
    return std::max(kept, left * share / share_from(job));
  }

  double share_from(size_t job) const {
    double share = 0;
    for (; job < workload_.jobs.size(); ++job) share += share_of(workload_.jobs[job]);
    return share;
  }

  void skip(const Job &job, const std::string &reason) {
    for (int kernel : kernels_of(job)) result_.kernels[kernel].skipped = reason;
  }

  void tune(const Job &job, double budget_seconds) {
    announce(fmt::format("{}: tuning on {} for about {:.0f} s", job.subject.source.identifier,
                         job.twins.empty()
                             ? job.device.name
                             : fmt::format("{} x {}", 1 + job.twins.size(), job.device.name),
                         budget_seconds));
    result_.originals.insert(job.subject.texts.begin(), job.subject.texts.end());
    CandidateBuilder builder(job, result_.originals, result_.edits);
    const Candidate baseline = builder.baseline();
    // Shards divide the proposals by their order, which must not hang on a limit of time.
    auto counts = std::async(job.device.is_gpu ? std::launch::async : std::launch::deferred,
                             [&] { return options_.shard ? std::nullopt : glimpse(job); });
    Panel panel(job, baseline, options_.tolerance, store_);
    std::vector<Plan> proposals = propose_moves(job.subject);
    if (const auto profile = counts.get()) order_by_counts(proposals, *profile);
    const SearchResult found = search(job, proposals, builder, panel,
                                      {budget_seconds, options_.allow_assumed, options_.shard});
    for (int kernel : kernels_of(job)) describe_kernel(kernel, job, baseline, panel, found);
    if (!found.winner) return;
    result_.kernel_patches.push_back({job.subject.source.identifier, job.subject.source.name,
                                      found.winner->candidate.variant.edits});
    append_new(result_.edits, result_.kernel_patches.back().edits);
    if (!result_.unit && job.device.api == Api::cuda && !job.baseline.embedding.is_in_string())
      result_.unit = job.baseline.unit;
  }

  void describe_kernel(int index, const Job &job, const Candidate &baseline, Panel &panel,
                       const SearchResult &found) {
    TunedKernel &kernel = result_.kernels[index];
    std::map<size_t, Timing> timings =
        found.winner ? found.winner->verdict.timings : panel.baseline_timings();
    std::erase_if(timings,
                  [&](const auto &entry) { return job.samples[entry.first].kernel != index; });
    kernel.timing = combine_timings(job, timings);
    kernel.place = job.subject.source.name;
    kernel.candidates = found.counts;
    kernel.tried = found.tried;
    kernel.advice = found.advice;
    kernel.notes = job.notes;
    const Sample &heaviest = *std::ranges::find(job.samples, index, &Sample::kernel);
    if (const auto idle = idle_device_note(job.device, heaviest, kernel.timing.baseline_us))
      kernel.notes.push_back(*idle);
    kernel.spread = panel.own_judge().spread();
    const size_t sample = &heaviest - job.samples.data();
    if (const auto floor = options_.shard ? std::nullopt : panel.own_judge().floor_of(sample))
      kernel.headroom = {*floor, timings.at(sample).candidate_us};
    const bool has_binary = job.device.api == Api::cuda;
    if (has_binary) kernel.before = kernel.after = baseline.kernel_for(heaviest).resources;
    if (!found.winner) return;

    const auto &[plan, candidate, verdict] = *found.winner;
    kernel.moves = plan;
    kernel.comparison = verdict.comparison;
    kernel.checks = verdict.checks;
    if (has_binary) kernel.after = candidate.kernel_for(heaviest).resources;
    for (const Move &move : plan)
      if (!move.condition.empty()) kernel.notes.push_back("assumed: " + move.condition);
    if (!candidate.assumption.empty()) kernel.notes.push_back("assumed: " + candidate.assumption);
  }

  Workload workload_;
  const TuneOptions &options_;
  Store store_;
  TuneResult result_;
  Stopwatch watch_;
};

} // namespace

TuneResult tune_recording(const fs::path &recording, const TuneOptions &options) {
  const RecordingFile file(recording);
  TuneResult result =
      Tuner(jobs_from_recording(file, options), options).run([](const RunError &) {});
  result.kernel_ns = file.recording().kernel_ns();
  result.copy_ns = file.recording().copy_ns;
  std::erase_if(result.kernels, [&](const TunedKernel &kernel) {
    return !kernel.skipped.empty() && !kernel_matches(options.kernel_pattern, kernel.symbol);
  });
  return result;
}

TuneResult tune_launch_file(const fs::path &launch_file, const TuneOptions &options) {
  const TempDir scratch;
  return Tuner(jobs_from_launch_file(launch_file, options, scratch / "launch"), options)
      .run([&](const RunError &error) {
        throw InputError("{}: the launch does not fit its kernel, for {}. Check the buffers' "
                         "counts and the sizes",
                         launch_file.string(), error.what());
      });
}

} // namespace spillway
