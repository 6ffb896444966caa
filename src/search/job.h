#pragma once

#include "search/float_regions.h"
#include "search/source_finder.h"
#include "search/tune.h"

namespace spillway {

/// Of the kernels' time. A recorded kernel with less is passed over unless it is named.
constexpr double smallest_share = 0.01;

/// A recorded launch, as the search sees it.
struct Sample {
  int kernel = 0; ///< its place in the recording
  int index = 0;
  std::string symbol; ///< in the rebuilt baseline
  KnownLaunch known;
  std::map<int, int> float_bytes;
  std::map<int, FloatMembers> float_members;
  std::set<int> writable_regions; ///< those behind a pointer that is not to const
  int64_t count = 1;
  double weight = 1; ///< the GPU time that it stands for
  uint64_t memory_bytes = 0;
};

/// One kernel of the source, with the launches of all its instantiations. One edit serves them all.
struct Job {
  Baseline baseline; ///< for OpenCL there is no build: the driver compiles
  SourceModel model;
  Subject subject;
  Strings instances;           ///< the symbols of every instantiation, launched or not
  std::vector<Sample> samples; ///< the heaviest first, as `subject.launches`
  fs::path recording;
  DeviceInfo device;
  std::vector<DeviceInfo> twins; ///< which share the search with it
  Strings notes;
};

struct Workload {
  DeviceInfo device;
  /// One for each kernel of the recording, in its order; those without a job are `skipped`.
  std::vector<TunedKernel> kernels;
  std::vector<Job> jobs;
};

/// Clang's model of a kernel or, failing that, the little that its tokens show.
SourceKernel kernel_in(const SourceModel &model, const std::string &symbol);

/// What the kernel may do in any build, and what its PTX adds to that. Needs `subject.source`.
void add_reach(Subject &subject, const Build &build);

/// Gives a subject its routines and its crowding, for the moves that lower pressure. `model` needs
/// its outline. Without a disassembler there is no crowding.
void add_pressure_facts(Subject &subject, const Build &build, const SourceModel &model);

/// Fills in what the source and the baseline say of the kernel behind `symbol`.
Job start_job(const Baseline &baseline, const SourceModel &model, const std::string &symbol,
              const Project &project);

/// Adds the samples of one recorded kernel.
void add_samples(Job &job, const RecordedKernel &kernel, int index, const SourceKernel &source,
                 const std::string &symbol);

Workload jobs_from_recording(const RecordingFile &file, const TuneOptions &options);
/// `recording` is where the launch is written for the runner.
Workload jobs_from_launch_file(const fs::path &file, const TuneOptions &options,
                               const fs::path &recording);

} // namespace spillway
