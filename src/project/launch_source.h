// The source that a launch file names.
#pragma once

#include "launch_file/launch_file.h"
#include "machine/binary.h"
#include "toolchain/compile_database.h"

namespace spillway {

/// Throws InputError for a language that is not run.
Unit unit_of(const LaunchFile &launch, const fs::path &chosen_source,
             const CompilerOptions &options);

inline Api api_of(const Unit &unit) {
  return unit.language == Language::opencl ? Api::opencl : Api::cuda;
}

/// Throws InputError unless the launch names exactly one kernel of the binary.
const Kernel &kernel_of(const LaunchFile &launch, const Binary &binary);

/// Throws InputError unless the arguments and the block suit the kernel.
void require_launchable(const LaunchFile &launch, const SourceModel &model, const Kernel &kernel,
                        Api api);

} // namespace spillway
