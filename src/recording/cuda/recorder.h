// Runs inside the user's program, called back by CUPTI.
#pragma once

#include "recording/cuda/captures.h"
#include "recording/cuda/device_wait.h"
#include "recording/cuda/graphs.h"
#include "recording/cuda/snapshot.h"
#include "recording/cuda/timeline.h"
#include "recording/libraries.h"
#include "recording/sampler.h"

#include "support/clock.h"

#include <deque>

namespace spillway {

/// Not safe for threads: the caller holds one lock around each call, and from a `before_launch`
/// that returns true until its `after_launch`.
class Recorder {
public:
  Recorder(const fs::path &file, KernelChoice choice);

  Allocations allocations;
  Captures captures;

  void module_loaded(std::string_view cubin);
  /// Handles may be reused from here on.
  void forget_handles();
  void forget(CUcontext context);

  /// Returns whether memory was stored, so that `after_launch` must follow.
  bool before_launch(const LaunchCall &call, CUcontext context, uint32_t correlation);
  void after_launch(bool launched);
  /// A graph runs as a whole, so its kernels are sampled on the memory that it leaves.
  void after_graph_call(const GraphCall &call, CUcontext context, uint32_t correlation);
  void finish();

private:
  struct Module {
    std::string cubin;
    std::optional<Binary> binary;
    bool claimed = false;
    int stored = -1;
  };

  struct Function {
    CUfunction handle = nullptr;
    CUmodule module = nullptr;
    std::vector<std::pair<size_t, size_t>> parameters; ///< offset and size
    size_t kernel = 0;
  };

  struct KernelState {
    Module *module = nullptr;
    Sampler sampler;
    bool refused = false;
    bool keeps_whole_arenas = false;
  };

  struct PendingSample {
    size_t kernel = 0;
    MemorySnapshot snapshot;
    Stopwatch since_launch;
  };

  const Function &function_for(CUfunction handle, CUcontext context);
  Module *module_with(CUmodule handle, const std::string &symbol);
  size_t kernel_for(Module *module, const std::string &symbol);
  std::vector<Blob> nvrtc_programs_for(const std::string &symbol);
  Shape shape_of(const Launch &launch);
  static Launch launch_of(const LaunchCall &call, const Function &function);
  /// Returns the sample that stands for the launch, or -1. A new one is left `pending_`.
  int count_launch(const Function &function, const std::function<Launch()> &read,
                   uint32_t correlation, bool has_run);
  void take_sample(const Function &function, Launch launch, const Shape &shape, bool has_run);

  RecordingWriter writer_;
  ChunkStore chunks_;
  fs::path folder_;
  KernelChoice choice_;
  Timeline &timeline_;
  Recording recording_;
  std::vector<KernelState> states_; ///< beside `recording_.kernels`
  std::deque<Module> modules_;
  std::map<CUmodule, Module *> modules_by_handle_;
  std::map<std::pair<CUcontext, CUfunction>, Function> functions_;
  std::map<CUgraphExec, std::map<CUgraphNode, std::pair<Function, Launch>>> graphs_;
  DeviceWait wait_;
  std::optional<PendingSample> pending_;
  double sampling_seconds_ = 0;
};

/// Subscribes to CUPTI and finishes the recording when the program exits.
void inject_recorder();

} // namespace spillway
