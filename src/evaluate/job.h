#pragma once

#include "moves/evidence.h"
#include "project/opencl_source.h"
#include "runner/float_regions.h"

namespace spillway {

/// A recorded launch, as the search sees it.
struct Sample {
  fs::path recording;
  int kernel = 0; ///< its place in that
  int index = 0;
  std::string symbol;      ///< in the rebuilt baseline
  bool is_main_run = true; ///< else it is of a run that `--also` names
  KnownLaunch known;
  std::map<int, int> float_bytes;
  std::map<int, FloatMembers> float_members;
  std::set<int> writable_regions; ///< those behind a pointer that is not to const
  std::set<int> indirect_regions; ///< a few that no argument points to, as a lambda's captures do
  int64_t count = 1;
  double weight = 1; ///< the GPU time that it stands for
  uint64_t memory_bytes = 0;
  double recorded_us = 0; ///< what one such launch took in the program; 0 if that is not known
};

/// One kernel of the source, with the launches of all its instantiations. One edit serves them all.
struct Job {
  Baseline baseline; ///< for OpenCL there is no build: the driver compiles
  Evidence evidence;
  Strings instances;           ///< the symbols of every instantiation, launched or not
  std::vector<Sample> samples; ///< the heaviest first, as `evidence.launches`
  DeviceInfo device;
  std::vector<DeviceInfo> twins; ///< which share the search with it
  Strings notes;

  /// As they are on disk. `evidence` has the host code around a string blanked.
  FileTexts files() const;
};

/// Clang did not come to the kernel, and an error may be why.
bool is_lost_in_errors(const SourceModel &model, const std::string &symbol);

/// Its lambda, where the template is not its alone.
SourceKernel kernel_to_tune(const SourceModel &model, const std::string &symbol);

/// Fills in what the source and the baseline say of the kernel behind `symbol`. Throws Refusal.
Job start_job(const Baseline &baseline, const Program &program, const std::string &symbol,
              const Project &project);
Job start_job(const KernelSource &source, const Project &project);

/// Adds the samples of one recorded kernel. `like` has what they all share.
void add_samples(Job &job, const RecordedKernel &kernel, const Sample &like);

} // namespace spillway
