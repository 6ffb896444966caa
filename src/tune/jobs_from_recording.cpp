#include "machine/symbol.h"
#include "project/opencl_source.h"
#include "runner/runner.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/progress.h"
#include "tune/workload.h"

#include <cmath>

namespace spillway {
namespace {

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
        finder_(options.source, options.compiler) {}

  Workload plan() {
    for (const RecordedKernel &kernel : recording_.kernels)
      workload_.kernels.push_back(unmeasured(kernel));
    for (size_t index = 0; index < recording_.kernels.size(); ++index) {
      TunedKernel &kernel = workload_.kernels[index];
      try {
        if (!in_a_job_.contains(index)) add_job(index);
      } catch (const InputError &error) {
        kernel.skipped = error.what();
        if (dynamic_cast<const SourceNotFound *>(&error) != nullptr)
          kernel.group = TunedKernel::library;
        input_errors_.push_back(fmt::format("{}: {}", kernel.name, error.what()));
      } catch (const Refusal &refusal) {
        kernel.skipped = refusal.what();
      }
    }
    if (workload_.jobs.empty() && !input_errors_.empty())
      throw InputError("{}", input_errors_.front());
    workload_.device = device_for(recording_, options_.device_pattern);
    for (Job &job : workload_.jobs) job.device = workload_.device;
    return std::move(workload_);
  }

private:
  TunedKernel unmeasured(const RecordedKernel &kernel) const {
    const double us =
        static_cast<double>(kernel.gpu_ns) / 1000 / std::max<double>(kernel.launches, 1);
    return {.name = name_of(kernel.symbol),
            .symbol = kernel.symbol,
            .share =
                static_cast<double>(kernel.gpu_ns) / std::max<double>(recording_.kernel_ns(), 1),
            .timing = {us, us, 1, 1}};
  }

  const Baseline &baseline_of(const RecordedKernel &kernel) {
    return finder_.find(kernel.symbol, file_.read(recording_.modules.at(kernel.module)));
  }

  void add_job(size_t index) {
    const RecordedKernel &kernel = recording_.kernels[index];
    if (!kernel_matches(options_.kernel_pattern, kernel.symbol))
      throw Refusal("--kernel leaves it out");
    if (options_.kernel_pattern.empty() && index > 0 &&
        workload_.kernels[index].share < smallest_share) {
      workload_.kernels[index].group = TunedKernel::small;
      throw Refusal("it takes under 1% of the kernels' time; --kernel tunes it anyway");
    }
    if (kernel.samples.empty() || kernel.module < 0) throw Refusal("{}", kernel.refusal);
    // The source of a module is found only once.
    if (!workload_.jobs.empty() && !modules_found_.contains(kernel.module) &&
        watch_.seconds() > options_.budget_seconds.value_or(INFINITY) / 2)
      throw Refusal("the budget ran out before its turn");
    announce(fmt::format("{}: finding its source", name_of(kernel.symbol)));
    workload_.jobs.push_back(recording_.api == Api::cuda ? cuda_job(kernel, index)
                                                         : opencl_job(kernel, index));
    modules_found_.insert(kernel.module);
  }

  /// Its launches in the runs that `--also` names count half as much, all together.
  void add_launches(Job &job, size_t index, const std::string &symbol) const {
    const RecordedKernel &kernel = recording_.kernels[index];
    add_samples(job, kernel,
                {.recording = fs::absolute(file_.path()),
                 .kernel = static_cast<int>(index),
                 .symbol = symbol});
    for (const fs::path &run : options_.other_runs)
      for (const RecordingFile file(run); const RecordedKernel &other : file.recording().kernels)
        if (signature_of(other.symbol) == signature_of(kernel.symbol) && other.module >= 0 &&
            file.read(file.recording().modules.at(other.module)) ==
                file_.read(recording_.modules.at(kernel.module)))
          add_samples(
              job, other,
              {.recording = fs::absolute(run),
               .kernel = static_cast<int>(&other - file.recording().kernels.data()),
               .symbol = symbol,
               .is_main_run = false,
               .weight = static_cast<double>(kernel.gpu_ns) / std::max<double>(other.gpu_ns, 1) /
                         static_cast<double>(2 * options_.other_runs.size())});
  }

  Job opencl_job(const RecordedKernel &kernel, size_t index) {
    if (std::ranges::count(recording_.kernels, kernel.symbol, &RecordedKernel::symbol) > 1)
      throw Refusal("the program builds it from several texts or with several sets of options, and "
                    "an edit is checked in one");
    here_.add_folder(fs::current_path());
    const DeviceInfo device = device_for(recording_, options_.device_pattern);
    const OpenClModule module =
        OpenClModule::from(file_.read(recording_.modules.at(kernel.module)));
    const Baseline baseline = find_opencl_source(module, kernel.symbol, recording_, options_.source,
                                                 options_.compiler, here_);
    Job job = start_job(build_opencl_source(baseline, device, kernel.symbol), here_);
    add_launches(job, index, kernel.symbol);
    return job;
  }

  Job cuda_job(const RecordedKernel &kernel, size_t index) {
    const Baseline &baseline = baseline_of(kernel);
    const Program &program = finder_.program_for(baseline);
    if (const SourceKernel source = program.parse()->kernel(kernel.symbol);
        !source.name && source.places.empty())
      workload_.kernels[index].group = TunedKernel::library;
    Job job = start_job(baseline, program, kernel.symbol, finder_.project());
    const std::vector<size_t> members = instantiations(job, baseline);
    for (size_t member : members) {
      const RecordedKernel &instance = recording_.kernels[member];
      add_launches(job, member, baseline.build.binary.find(instance.symbol)->symbol);
      in_a_job_.insert(member);
      workload_.kernels[member].skipped.clear();
      workload_.kernels[member].group = TunedKernel::alone;
    }
    if (members.size() < job.instances.size())
      job.notes.push_back(
          fmt::format("an edit also reaches {} of it that the recording does not hold",
                      count_of(job.instances.size() - members.size(), "instantiation")));
    return job;
  }

  /// Every recorded kernel that an edit of this definition would change.
  std::vector<size_t> instantiations(const Job &job, const Baseline &baseline) {
    std::vector<size_t> members;
    for (size_t index = 0; index < recording_.kernels.size(); ++index) {
      const RecordedKernel &kernel = recording_.kernels[index];
      if (kernel.samples.empty() || identifier_of(kernel.symbol) != job.evidence.source.identifier)
        continue;
      const Baseline &home = baseline_of(kernel);
      if (finder_.program_for(home).parse()->kernel(kernel.symbol).name != job.evidence.source.name)
        continue;
      if (&home != &baseline)
        throw Refusal("{} and {} both compile it, and an edit is checked in one file only",
                      display_path(baseline.unit.source), display_path(home.unit.source));
      members.push_back(index);
    }
    return members;
  }

  const RecordingFile &file_;
  const Recording &recording_;
  const TuneOptions &options_;
  SourceFinder finder_;
  Project here_; ///< where the text of an OpenCL program is looked for
  std::set<size_t> in_a_job_;
  Strings input_errors_;
  Workload workload_;
  std::set<int> modules_found_;
  Stopwatch watch_;
};

} // namespace

Workload jobs_from_recording(const RecordingFile &file, const TuneOptions &options) {
  require_kernel_match(options.kernel_pattern, file.recording().symbols());
  return Planner(file, options).plan();
}

} // namespace spillway
