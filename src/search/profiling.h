// Finds the kernels that `profile` is asked about, and has the GPU or the CPU count them.
#pragma once

#include "profile/on_gpu.h"
#include "search/job.h"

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

/// Simulates a few blocks of a job's heaviest launch. Nothing if that cannot be done quickly.
std::optional<Profile> glimpse(const Job &job);

} // namespace spillway
