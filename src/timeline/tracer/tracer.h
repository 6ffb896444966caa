// Runs inside a program under `timeline`: the part that CUDA and OpenCL share.
#pragma once

#include "timeline/call_log.h"
#include "timeline/tracer/clock_watch.h"
#include "timeline/tracer/native_stacks.h"
#include "timeline/tracer/python_stacks.h"

#include <mutex>

namespace spillway {

class Tracer {
public:
  /// Null unless `timeline` runs this process. It is never destroyed: calls come while a program
  /// exits.
  static Tracer *start(std::string_view api);

  /// Does a part of the tracer's work under its lock. A failure stops the tracer, and never the
  /// program.
  void attempt(const auto &work) noexcept {
    if (in_forked_child) return;
    const std::scoped_lock lock(mutex_);
    try {
      if (!stopped_) work();
    } catch (const std::exception &error) {
      fail(error);
    }
  }

  /// At a call's entry. The caller sets `begin` once all its own work is done.
  Call begin(Call::Kind kind, uint64_t stream);
  /// Whether the device's time for a call is worth what it costs the program to take it.
  bool wants_time(const Call &call, uint64_t bytes);
  /// At the exit of a call that succeeded.
  void add(Call call, const Transfer &transfer);
  /// Needs no `attempt`: CUPTI calls with a lock of its own, for which an `attempt` may be waiting.
  void add(const DeviceSpan &span);
  /// The program asks how long its work took.
  static void note_timer();

  /// Launches are told apart by their pointers. The arguments are in `launch`, as one block.
  uint32_t setup_of(const LaunchSetup &launch);
  /// Fills in the hashes, from the host's memory.
  void read_contents(Transfer &transfer);
  void finish();

  CallLog log;

private:
  explicit Tracer(fs::path file);
  void fail(const std::exception &error) noexcept;
  uint32_t stack_here();
  bool has_read_clock();
  CallLog &log_with_spans();

  static inline bool in_forked_child = false;
  fs::path file_;
  std::recursive_mutex mutex_;
  bool stopped_ = false;
  int64_t started_ = monotonic_ns();
  std::mutex spans_mutex_;
  std::vector<DeviceSpan> spans_;

  NativeStacks native_;
  PythonStacks python_;
  std::unordered_map<uint64_t, uint32_t> stacks_;
  decltype(spillway_clock_readers) *clock_readers_;
  std::unordered_map<void *, bool> is_programs_reader_;
  std::unordered_map<uint64_t, uint32_t> streams_;
  uint32_t transfers_ = 0;

  std::unordered_map<uint64_t, uint32_t> setups_;
  size_t setup_bytes_ = 0;

  std::vector<int> times_taken_; ///< for each stack
  int64_t timing_paid_until_ = 0;
  bool is_timing_ = true;

  std::unordered_map<uint64_t, int> times_hashed_; ///< by a sample's hash
  int64_t hashing_ns_ = 0;
};

/// False unless `timeline` runs this process.
bool inject_cuda_tracer();

} // namespace spillway
