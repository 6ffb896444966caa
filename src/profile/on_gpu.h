// Profiles one launch on an NVIDIA GPU, through a runner.
#pragma once

#include "profile/probes.h"
#include "profile/profile.h"
#include "runner/runner.h"
#include "toolchain/build.h"

#include <future>

namespace spillway {

struct LineRange {
  NamedLine first;
  int last = 0;
};

/// Nothing for a step that has no line of the user's, or that costs nothing.
std::optional<bool> is_within(const IrStep &step, const LineRange &range, SourceFiles &files);

/// The PTX of share/probes.cu.
std::string probe_library(const Target &target);

/// Assembles PTX that has probes as `original` was, but so that a block of this size still fits.
Build assemble_probed(std::string ptx, const Build &original, int64_t block_threads);

/// Spillway's own device code. It is compiled while the kernel's source is looked for.
struct ProfilingCode {
  explicit ProfilingCode(const Target &target);

  std::shared_future<std::string> ceilings; ///< a cubin
  std::shared_future<std::string> probes;   ///< PTX
};

class GpuProfiler {
public:
  /// `opening` names the launch. `replay` has all but its executables' files.
  GpuProfiler(const Build &build, ProfilingCode code, const Request &opening, Replay replay);

  /// Also notes in `profile` what was found of the probed kernel's results.
  Simulation count(Profile &profile);
  Measured measure(const std::optional<DeviceCeilings> &known);
  /// Nothing if the kernel has no code from those lines.
  std::optional<RegionTime> time(const LineRange &range);

private:
  Build assemble(const std::string &ptx) const;
  Replay with_candidate(const Build &probed);
  DeviceCeilings measure_ceilings();

  const Build &build_;
  ProfilingCode code_;
  int units_;
  Replay trial_;
  Code machine_code_;
  PtxProgram program_;
  TempDir scratch_;
  CountingProbes probes_;
  std::future<Build> probed_;
  Runner runner_;
  Reply first_; ///< of the unchanged kernel
  int files_ = 0;
};

} // namespace spillway
