// The kernels that `tune` is to search, from a recording or from a launch file.
#pragma once

#include "evaluate/job.h"
#include "tune/tune.h"

namespace spillway {

struct Workload {
  DeviceInfo device;
  /// One for each kernel of the recording, in its order; those without a job are `skipped`.
  std::vector<TunedKernel> kernels;
  std::vector<Job> jobs;
  std::shared_ptr<const TempDir> scratch; ///< for recordings that the jobs refer to
};

Workload jobs_from_recording(const RecordingFile &file, const TuneOptions &options);
/// `recording` is where the launch is written for the runner.
Workload jobs_from_launch_file(const fs::path &file, const TuneOptions &options,
                               const fs::path &recording);

} // namespace spillway
