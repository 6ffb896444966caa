#pragma once

#include "search/job.h"

namespace spillway {

/// OpenCL C, as Clang reads it and as the device's driver builds it.
struct OpenClSource {
  Baseline baseline;
  SourceModel model;
  Kernel kernel;
};

/// Throws CompileError with the driver's message.
OpenClSource build_opencl_source(Baseline baseline, const DeviceInfo &device,
                                 const std::string &kernel);

/// The file that holds a recorded program's text: `--source`, or one of the project's. Throws
/// InputError.
Baseline find_opencl_source(const OpenClModule &module, const std::string &kernel,
                            const Recording &recording, const TuneOptions &options,
                            const Project &project);

Job start_opencl_job(const OpenClSource &source, const DeviceInfo &device, const Project &project);

} // namespace spillway
