#pragma once

#include "project/source_finder.h"
#include "runner/protocol.h"

namespace spillway {

/// As Clang reads it, and as the compiler or the device's driver builds it.
struct KernelSource {
  Baseline baseline;
  Program program;
  std::optional<Target> target; ///< absent for a device that is none of Spillway's
  Kernel kernel;
};

/// Throws CompileError with the driver's message.
KernelSource build_opencl_source(Baseline baseline, const DeviceInfo &device,
                                 const std::string &kernel);

/// The file that holds a recorded program's text: `--source`, or one of the project's. Throws
/// InputError.
Baseline find_opencl_source(const OpenClModule &module, const std::string &kernel,
                            const Recording &recording, const fs::path &source,
                            const CompilerOptions &options, const Project &project);

std::string opencl_options(const Unit &unit);

/// Writes the program that `file_text` gives to the executable's file and has the device's driver
/// compile it, in a runner of its own. The driver's cache then spares the timing runner the wait.
Kernel build_on_device(const Baseline &baseline, const DeviceInfo &device,
                       const Executable &executable, std::string_view file_text,
                       double timeout_seconds);

} // namespace spillway
