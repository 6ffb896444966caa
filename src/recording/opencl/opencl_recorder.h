// Runs inside the user's program, as a layer between it and the OpenCL loader.
#pragma once

#include "recording/opencl/opencl_calls.h"
#include "recording/sampler.h"

#include <deque>
#include <set>

namespace spillway {

struct OpenClCall {
  cl_command_queue queue = nullptr;
  cl_kernel kernel = nullptr;
  std::span<const size_t> offset, global, local; ///< the first and the last may be empty
  std::span<const cl_event> waits_for;
};

/// Not safe for threads: the caller holds one lock around each call, and from `before_launch` until
/// `after_launch`.
class OpenClRecorder {
public:
  struct KernelArgument {
    std::string bytes;
    size_t local_bytes = 0;
    bool shared_virtual = false;
  };

  OpenClRecorder(const cl_icd_dispatch &driver, const fs::path &file, std::string kernel_pattern);

  std::map<cl_kernel, std::map<cl_uint, KernelArgument>> arguments;
  /// What each handle stands for: empty for a buffer, else a thing that cannot be replayed.
  std::map<void *, std::string_view> objects;
  /// While one is open, a wait for the device may never end.
  int open_user_events = 0;
  /// Nor while one of the program's callbacks is due: it may run on the thread that the device
  /// needs, and call the layer, whose lock the waiting thread holds.
  int due_callbacks = 0;

  /// True at the first launch of a kernel, for which it is worth letting the callbacks run first.
  bool takes_first_look(const OpenClCall &call) {
    return looked_at_.insert(kernel_for(call)).second;
  }

  void forget(cl_kernel kernel) { kernels_.erase(kernel); }
  void before_launch(const OpenClCall &call);
  /// Both take a reference to the event. It is null if the driver refused the launch.
  void after_launch(const OpenClCall &call, cl_event event);
  void after_copy(cl_event event);
  void finish();

private:
  struct Timed {
    cl_event event = nullptr;
    int kernel = -1; ///< -1 for a copy
    int sample = -1;
  };

  size_t kernel_for(const OpenClCall &call);
  Launch launch_of(const OpenClCall &call, std::vector<cl_mem> &buffers) const;
  void require_apart(const std::vector<cl_mem> &buffers) const;
  void take_sample(const OpenClCall &call, Launch launch, const std::vector<cl_mem> &buffers);
  ReadBytes reader(cl_command_queue queue, cl_mem buffer) const;
  void collect_times(bool all);

  const cl_icd_dispatch &driver_;
  RecordingWriter writer_;
  std::string kernel_pattern_;
  Recording recording_;
  std::vector<Sampler> samplers_; ///< beside `recording_.kernels`
  std::map<std::string, int> modules_;
  std::map<cl_kernel, size_t> kernels_;
  std::set<size_t> looked_at_;
  Timed current_;
  std::optional<std::vector<cl_mem>>
      sampled_; ///< the buffers of a sample whose launch is under way
  std::deque<Timed> running_;
};

/// The calls that the layer takes over; null where nothing is to be recorded.
const cl_icd_dispatch *start_opencl_layer(const cl_icd_dispatch &driver);
/// Completes the recording. The program's exit does so too.
void finish_opencl_layer();

} // namespace spillway
