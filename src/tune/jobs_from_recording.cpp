#include "machine/symbol.h"
#include "project/opencl_source.h"
#include "runner/runner.h"
#include "source/kernel_lambda.h"
#include "support/clock.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "tune/footprint.h"
#include "tune/workload.h"

#include <cmath>

namespace spillway {
namespace {

/// Of the time in the project's own kernels. Small ones are taken too until this much is covered.
constexpr double least_covered_share = 0.85;

/// The device that the program ran on, if it is here.
DeviceInfo device_for(const Recording &recording, const std::string &pattern) {
  if (pattern.empty())
    for (const DeviceInfo &device : list_devices().devices)
      if (device.api == recording.api && device.name == recording.device) return device;
  return choose_device(recording.api, pattern);
}

class Planner {
public:
  Planner(const RecordingFile &file, const TuneOptions &options)
      : file_(file), recording_(file.recording()), options_(options),
        finder_(options.source, options.compiler, options.watcher),
        homes_(recording_.kernels.size()), is_bad_input_(recording_.kernels.size()) {
    workload_.scratch = std::make_shared<TempDir>();
    for (const RecordedKernel &kernel : recording_.kernels)
      workload_.kernels.push_back(unmeasured(kernel));
  }

  Workload plan() {
    const Strings libraries = name_libraries();
    const std::vector<size_t> chosen = choose();
    recording_.api == Api::cuda ? add_cuda_jobs(chosen) : add_opencl_jobs(chosen);
    if (workload_.jobs.empty()) require_no_bad_input(libraries);
    workload_.device = device();
    for (Job &job : workload_.jobs) job.device = workload_.device;
    return std::move(workload_);
  }

private:
  /// The kernels that an edit of one definition changes, the heaviest first.
  using Members = std::vector<size_t>;

  TunedKernel unmeasured(const RecordedKernel &kernel) const {
    const double us =
        static_cast<double>(kernel.gpu_ns) / 1000 / std::max<double>(kernel.launches, 1);
    return {.name = name_of(kernel.symbol),
            .symbol = kernel.symbol,
            .share =
                static_cast<double>(kernel.gpu_ns) / std::max<double>(recording_.kernel_ns(), 1),
            .skipped = kernel.samples.empty() || kernel.module < 0 ? kernel.refusal : "",
            .group = kernel.library.empty() ? TunedKernel::alone : TunedKernel::library,
            .owner = kernel.library,
            .timing = {us, us, 1, 1}};
  }

  const DeviceInfo &device() {
    std::call_once(device_chosen_,
                   [&] { device_ = device_for(recording_, options_.device_pattern); });
    return device_;
  }

  Strings name_libraries() const {
    Strings owners;
    Strings lines;
    for (const TunedKernel &first : workload_.kernels) {
      if (first.owner.empty() || contains(owners, first.owner)) continue;
      owners.push_back(first.owner);
      double share = 0;
      for (const TunedKernel &kernel : workload_.kernels)
        share += kernel.owner == first.owner ? kernel.share : 0;
      lines.push_back(
          fmt::format("{} takes {:.1f}% of the kernels' time, as in {}, and is not tuned: {}",
                      first.owner, 100 * share, identifier_of(first.symbol), first.skipped));
    }
    if (std::ranges::count(workload_.kernels, "", &TunedKernel::owner) > 0)
      for (const std::string &line : lines) announce(line);
    return lines;
  }

  void require_no_bad_input(const Strings &libraries) const {
    for (size_t index = 0; index < is_bad_input_.size(); ++index)
      if (const TunedKernel &kernel = workload_.kernels[index]; is_bad_input_[index] != 0)
        throw InputError("{}: {}", kernel.name, kernel.skipped);
    if (names_a_line(options_.kernel_pattern)) {
      Strings names;
      for (const TunedKernel &kernel : workload_.kernels) names.push_back(kernel.name);
      require_kernel_match(options_.kernel_pattern, names);
    }
    if (!libraries.empty() && std::ranges::count(workload_.kernels, "", &TunedKernel::owner) == 0)
      throw InputError("the program runs no kernel of its own.\n{}", join(libraries, "\n"));
  }

  std::vector<size_t> choose() {
    const std::string &pattern = options_.kernel_pattern;
    double own = 0;
    for (const TunedKernel &kernel : workload_.kernels)
      own += kernel.owner.empty() ? kernel.share : 0;
    std::vector<size_t> chosen;
    double covered = 0;
    for (size_t index = 0; index < workload_.kernels.size(); ++index) {
      TunedKernel &kernel = workload_.kernels[index];
      if (!kernel.owner.empty()) continue;
      if (!kernel_matches(pattern, kernel.symbol) && !names_a_line(pattern)) {
        kernel.skipped = "--kernel leaves it out";
      } else if (pattern.empty() && kernel.share < smallest_share * own &&
                 covered >= least_covered_share * own) {
        kernel.group = TunedKernel::small;
        kernel.skipped = "it takes under 1% of the kernels' time; --kernel tunes it anyway";
      } else if (kernel.skipped.empty()) {
        chosen.push_back(index);
      }
      covered += kernel.share;
    }
    return chosen;
  }

  /// If it fails, these kernels are left alone with the reason.
  void attempt(const Members &members, const std::function<void()> &work) {
    try {
      work();
    } catch (const InputError &error) {
      for (const size_t index : members) {
        workload_.kernels[index].skipped = error.what();
        if (dynamic_cast<const SourceNotFound *>(&error) != nullptr)
          workload_.kernels[index].group = TunedKernel::library;
        is_bad_input_[index] = 1;
      }
    } catch (const Refusal &refusal) {
      for (const size_t index : members) workload_.kernels[index].skipped = refusal.what();
    }
  }

  void require_time(bool is_first) const {
    if (!is_first && watch_.seconds() > options_.budget_seconds.value_or(INFINITY) / 2)
      throw Refusal("the budget ran out before its turn");
  }

  void add_opencl_jobs(const std::vector<size_t> &chosen) {
    Project here; // where the text of a program is looked for
    here.add_folder(fs::current_path());
    std::set<int> modules_found;
    for (const size_t index : chosen)
      attempt({index}, [&, &kernel = recording_.kernels[index]] {
        require_time(workload_.jobs.empty() || modules_found.contains(kernel.module));
        announce(fmt::format("{}: finding its source", name_of(kernel.symbol)));
        if (std::ranges::count(recording_.kernels, kernel.symbol, &RecordedKernel::symbol) > 1)
          throw Refusal("the program builds it from several texts or with several sets of options, "
                        "and an edit is checked in one");
        const OpenClModule module =
            OpenClModule::from(file_.read(recording_.modules.at(kernel.module)));
        const Baseline baseline = find_opencl_source(module, kernel.symbol, recording_,
                                                     options_.source, options_.compiler, here);
        Job job = start_job(build_opencl_source(baseline, device(), kernel.symbol), here);
        add_launches(job, index, kernel.symbol);
        workload_.jobs.push_back(std::move(job));
        modules_found.insert(kernel.module);
      });
  }

  void add_cuda_jobs(const std::vector<size_t> &chosen) {
    find_sources(chosen);
    const std::vector<Members> definitions = by_definition(chosen);
    std::vector<std::optional<Job>> jobs(definitions.size());
    parallel_for(jobs.size(), [&](size_t i) {
      attempt(definitions[i], [&] { jobs[i] = cuda_job(definitions[i]); });
    });
    for (std::optional<Job> &job : jobs)
      if (job) workload_.jobs.push_back(std::move(*job));
  }

  /// Those of one module are likely to have one source, so a thread takes them all.
  void find_sources(const std::vector<size_t> &chosen) {
    std::vector<Members> modules;
    for (const size_t index : chosen) {
      const auto known =
          std::ranges::find(modules, recording_.kernels[index].module,
                            [&](auto &all) { return recording_.kernels[all[0]].module; });
      (known != modules.end() ? *known : modules.emplace_back()).push_back(index);
    }
    if (!chosen.empty())
      announce(chosen.size() == 1
                   ? fmt::format("{}: finding its source", workload_.kernels[chosen[0]].name)
                   : fmt::format("finding the sources of {} kernels", chosen.size()));
    parallel_for(modules.size(), [&](size_t number) {
      for (const size_t index : modules[number])
        attempt({index}, [&, &kernel = recording_.kernels[index]] {
          require_time(number == 0 || homes_[modules[number][0]] != nullptr);
          const Baseline &home = finder_.find(file_, kernel);
          workload_.kernels[index].name = display_name(model_of(home), kernel.symbol);
          if (!kernel_matches(model_of(home), options_.kernel_pattern, kernel.symbol))
            throw Refusal("--kernel leaves it out");
          homes_[index] = &home;
        });
    });
  }

  const SourceModel &model_of(const Baseline &home) { return *finder_.program_for(home).parse(); }

  std::vector<Members> by_definition(const std::vector<size_t> &chosen) {
    std::vector<Members> definitions;
    std::vector<std::pair<Span, const Baseline *>> taken;
    for (const size_t index : chosen) {
      if (homes_[index] == nullptr ||
          std::ranges::any_of(definitions, [&](auto &all) { return contains(all, index); }))
        continue;
      const Baseline &home = *homes_[index];
      const SourceKernel source = kernel_to_tune(model_of(home), recording_.kernels[index].symbol);
      if (!source.name && source.places.empty() &&
          !is_lost_in_errors(model_of(home), source.symbol))
        workload_.kernels[index].group = TunedKernel::library;
      const auto earlier =
          std::ranges::find_if(taken, [&](auto &one) { return one.first == source.name; });
      if (earlier != taken.end()) {
        workload_.kernels[index].skipped = fmt::format(
            "its definition is tuned as {} builds it, where it takes more time; a patch of that "
            "reaches it too",
            display_path(earlier->second->unit.source));
        continue;
      }
      definitions.push_back(source.name ? instantiations(index, source) : Members{index});
      if (source.name) taken.emplace_back(*source.name, &home);
    }
    return definitions;
  }

  /// Small ones too, since the edit reaches them.
  Members instantiations(size_t first, const SourceKernel &source) {
    const Baseline &home = *homes_[first];
    Members members;
    for (size_t index = 0; index < recording_.kernels.size(); ++index) {
      const RecordedKernel &kernel = recording_.kernels[index];
      if (!kernel.samples.empty() && identifier_of(kernel.symbol) == source.identifier &&
          (homes_[index] != nullptr ? homes_[index] == &home
                                    : kernel.module == recording_.kernels[first].module) &&
          home.build.binary.find(kernel.symbol) != nullptr &&
          kernel_to_tune(model_of(home), kernel.symbol).name == source.name) {
        members.push_back(index);
        homes_[index] = &home;
      }
    }
    return members;
  }

  Job cuda_job(const Members &members) {
    const Baseline &home = *homes_[members[0]];
    Job job = start_job(home, finder_.program_for(home), recording_.kernels[members[0]].symbol,
                        finder_.project());
    for (const size_t member : members) {
      const std::string &symbol = recording_.kernels[member].symbol;
      add_launches(job, member, home.build.binary.find(symbol)->symbol);
      TunedKernel &kernel = workload_.kernels[member];
      kernel.name = display_name(model_of(home), symbol);
      kernel.skipped.clear();
      kernel.group = TunedKernel::alone;
    }
    if (members.size() < job.instances.size())
      job.notes.push_back(
          fmt::format("an edit also reaches {} of it that the recording does not hold",
                      count_of(job.instances.size() - members.size(), "instantiation")));
    return job;
  }

  /// Its launches in the runs that `--also` names count half as much, all together.
  void add_launches(Job &job, size_t index, const std::string &symbol) {
    const RecordedKernel &kernel = recording_.kernels[index];
    add_samples_of(job, file_, {.kernel = static_cast<int>(index), .symbol = symbol});
    for (const fs::path &run : options_.other_runs)
      for (const RecordingFile file(run); const RecordedKernel &other : file.recording().kernels)
        if (signature_of(other.symbol) == signature_of(kernel.symbol) && other.module >= 0 &&
            file.read(file.recording().modules.at(other.module)) ==
                file_.read(recording_.modules.at(kernel.module)))
          add_samples_of(
              job, file,
              {.kernel = static_cast<int>(&other - file.recording().kernels.data()),
               .symbol = symbol,
               .is_main_run = false,
               .weight = static_cast<double>(kernel.gpu_ns) / std::max<double>(other.gpu_ns, 1) /
                         static_cast<double>(2 * options_.other_runs.size())});
  }

  void add_samples_of(Job &job, const RecordingFile &file, Sample like) {
    const RecordedKernel &kernel = file.recording().kernels.at(like.kernel);
    like.recording = fs::absolute(file.path());
    if (!lies_in_an_arena(kernel)) return add_samples(job, kernel, like);
    like.recording = *workload_.scratch / std::to_string(recordings_++);
    try {
      add_samples(
          job,
          write_footprints(file, like.kernel, job.baseline, device(), like.recording, like.kernel),
          like);
    } catch (const ReachesFurther &) {
      if (!like.is_main_run) return;
      if (!options_.record_whole) throw;
      add_samples(job, whole_footprints(job, kernel, like), like);
    }
  }

  RecordedKernel whole_footprints(const Job &job, const RecordedKernel &kernel,
                                  const Sample &like) {
    const std::scoped_lock lock(program_mutex_);
    announce(fmt::format("{} reaches further into its arena than was kept; recording it again",
                         name_of(kernel.symbol)));
    const TempDir scratch;
    options_.record_whole(kernel.symbol, scratch / "whole");
    const RecordingFile file(scratch / "whole");
    const std::vector<RecordedKernel> &all = file.recording().kernels;
    const auto again = std::ranges::find(all, kernel.symbol, &RecordedKernel::symbol);
    if (again == all.end() || again->samples.empty())
      throw Refusal("a second run did not launch it");
    return write_footprints(file, static_cast<int>(again - all.begin()), job.baseline, device(),
                            like.recording, like.kernel);
  }

  const RecordingFile &file_;
  const Recording &recording_;
  const TuneOptions &options_;
  SourceFinder finder_;
  // Beside the recording's kernels.
  std::vector<const Baseline *> homes_;
  std::vector<char> is_bad_input_;
  Workload workload_;
  std::once_flag device_chosen_;
  DeviceInfo device_;
  std::atomic<int> recordings_ = 0;
  std::mutex program_mutex_; ///< the program runs once at a time
  Stopwatch watch_;
};

} // namespace

Workload jobs_from_recording(const RecordingFile &file, const TuneOptions &options) {
  if (!names_a_line(options.kernel_pattern))
    require_kernel_match(options.kernel_pattern, file.recording().symbols());
  return Planner(file, options).plan();
}

} // namespace spillway
