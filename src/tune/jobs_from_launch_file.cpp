#include "machine/symbol.h"
#include "profile/launch_limits.h"
#include "project/launch_source.h"
#include "project/opencl_source.h"
#include "runner/runner.h"
#include "support/error.h"
#include "tune/workload.h"

namespace spillway {
namespace {

struct Compiled {
  KernelSource source;
  DeviceInfo device;
  /// Kept until the launch file has been checked, which needs no GPU.
  std::exception_ptr no_device;
};

Compiled compile_cuda(const Unit &unit, const LaunchFile &launch, const TuneOptions &options) {
  Compiled result{.source = {{unit}}, .device = {.target = "sm_90"}};
  try {
    result.device = choose_device(Api::cuda, options.device_pattern);
  } catch (const MissingTool &) {
    result.no_device = std::current_exception();
  }
  Target target = find_target(result.device.target);
  for (const auto &[named, ptx] : unit.flags.architectures) // the options may ask for sm_90a
    if (named.starts_with(result.device.target)) target = find_target(named);
  result.source.baseline.build = build(unit, target, {.with_ir = true, .with_remarks = true});
  result.source.baseline.build_seconds = result.source.baseline.build.seconds;
  result.source.program = read_program(unit, target);
  result.source.kernel = kernel_of(launch, result.source.baseline.build.binary);
  return result;
}

Compiled compile_opencl(const Unit &unit, const LaunchFile &launch, const TuneOptions &options) {
  const DeviceInfo device = choose_device(Api::opencl, options.device_pattern);
  return {build_opencl_source({unit}, device, launch.kernel), device};
}

} // namespace

Workload jobs_from_launch_file(const fs::path &file, const TuneOptions &options,
                               const fs::path &recording) {
  const LaunchFile launch = read_launch_file(file);
  const Unit unit = unit_of(launch, options.source, options.compiler);
  const Api api = api_of(unit);
  const Compiled compiled =
      (api == Api::cuda ? compile_cuda : compile_opencl)(unit, launch, options);
  const std::string &symbol = compiled.source.kernel.symbol;
  require_kernel_match(options.kernel_pattern, {symbol});
  require_launchable(launch, *compiled.source.program.parse(), compiled.source.kernel, api);
  if (compiled.no_device) std::rethrow_exception(compiled.no_device);
  require_room_on(compiled.device, launch);

  Workload workload{.device = compiled.device,
                    .kernels = {{.name = name_of(symbol), .symbol = symbol}}};
  Project project;
  if (api == Api::cuda) project.add_folder(unit.source.parent_path());
  try {
    Job job = api == Api::cuda
                  ? start_job(compiled.source.baseline, compiled.source.program, symbol, project)
                  : start_job(compiled.source, project);
    job.device = compiled.device;
    job.evidence.owns_launches = false;
    job.evidence.foreign_launches = "its launch comes from a launch file, and not from the source";
    write_as_recording(launch, symbol, api, recording);
    add_samples(job, RecordingFile(recording).recording().kernels.front(),
                {.recording = recording, .symbol = symbol});
    workload.jobs.push_back(std::move(job));
  } catch (const Refusal &refusal) {
    workload.kernels.front().skipped = refusal.what();
  }
  return workload;
}

} // namespace spillway
