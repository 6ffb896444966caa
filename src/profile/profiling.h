// Finds the kernels that `profile` is asked about, and has the GPU or the CPU count them.
#pragma once

#include "profile/on_gpu.h"
#include "project/source_finder.h"

namespace spillway {

struct ProfileOptions {
  fs::path source;
  CompilerOptions compiler;
  std::string kernel_pattern;
  std::string device_pattern;
  std::string target;
  bool simulate = false;
  std::optional<LineRange> timed;
  SimulationLimits limits{.seconds = 600};
};

struct ProfileResult {
  std::string device; ///< empty for a simulation
  std::vector<Profile> kernels;
};

ProfileResult profile_launch_file(const fs::path &file, const ProfileOptions &options);
ProfileResult profile_recording(const fs::path &file, const ProfileOptions &options);

/// Simulates a few blocks of a recorded launch. Nothing if that cannot be done within a second.
std::optional<Profile> quick_profile(const Baseline &baseline, const SourceModel &model,
                                     const std::optional<Target> &target, const RecordingFile &file,
                                     int kernel, int sample, const std::string &symbol);

} // namespace spillway
