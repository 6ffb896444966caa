// Runs inside a program that is being verified: the part that CUDA and OpenCL share.
#pragma once

#include "verify/trace.h"

#include <functional>
#include <mutex>

namespace spillway {

/// Follows each allocation, so that a write past its end lands there and is seen.
uint64_t guard_bytes_for(uint64_t bytes);
/// Each guard has its own, so that a copy from one into another shows too.
inline char guard_fill(int buffer) { return static_cast<char>(0x51 + (buffer % 37)); }

/// Rows of host memory, as a copy with a pitch reads or writes them.
struct HostRows {
  char *first = nullptr;
  size_t width = 0;
  size_t height = 1;
  size_t depth = 1;
  size_t row_pitch = 0;
  size_t slice_pitch = 0;

  size_t size() const { return width * height * depth; }
  /// From the first byte to the last.
  size_t extent() const;
  std::string gather() const;
  /// False for memory that is read-only.
  bool scatter(std::string_view bytes) const;
};

/// Memory that the host reads and writes in place, with no copy to show when.
struct SharedRange {
  int buffer = -1;
  HostRows host;
  /// What it held when the device was last idle, or was last launched on.
  std::optional<std::string> seen;
  bool has_results = false; ///< the device changed it, and that is not yet in the trace
};

class Observer {
public:
  /// Null unless `verify` runs this process. It is never destroyed: calls come while a program
  /// exits.
  static Observer *start(std::string_view api);

  /// Does a part of the observer's work under its lock. A failure stops the observer, and never
  /// the program.
  void attempt(const std::function<void()> &work) noexcept;

  const Orders orders;

  int stack_here();
  int add_buffer(uint64_t bytes);
  void passed_as(const BufferUse &use);
  void launched(const std::string &symbol);
  void uses_several_streams() { writer_.write(SeveralStreams{}); }
  bool has_launched() const { return !kernels_.empty(); }

  /// Notes an upload. Gives what the device is to get in its place, if that is another thing.
  std::optional<std::string> upload(int buffer, std::string_view bytes);
  /// Varies the host's own memory. Gives what it held, if it was changed.
  std::optional<std::string> upload_in_place(int buffer, const HostRows &rows);
  /// A readback with its stack and its thread, whose bytes may come later.
  Readback readback_here(int buffer, uint64_t offset, const void *host);
  void add(Readback readback, std::string_view bytes);
  void add(const RunFault &fault);
  void check_guard(int buffer, std::string_view guard);

  /// The device is idle, so what changed is its results.
  void after_wait(SharedRange &range, std::string now);
  /// What changed since the device was idle is new input, and the results under it were final.
  void before_launch(SharedRange &range, std::string now);
  void take_results(SharedRange &range);

  /// In the device's own nanoseconds. A copy has no symbol.
  void add_work(const char *symbol, uint64_t begin, uint64_t end);
  /// Brackets the driver's start. Only the outermost pair counts.
  void driver_starts();
  void driver_started();
  void finish();

private:
  using Clock = std::chrono::steady_clock;
  using Spans = std::vector<std::pair<uint64_t, uint64_t>>;

  Observer(const fs::path &orders_file, std::string_view api);
  Upload describe_upload(int buffer, std::string_view bytes) const;

  fs::path folder_;
  int process_;
  std::recursive_mutex mutex_;
  bool stopped_ = false;
  TraceWriter writer_;
  std::map<std::vector<void *>, int> stacks_;
  int buffers_ = 0;
  std::set<std::pair<int, Number>> uses_;
  std::set<std::pair<std::string, int>> faults_;
  std::map<std::string, KernelTime, std::less<>> kernels_;
  bool has_read_back_ = false;

  Spans kernel_spans_;
  Spans copy_spans_;
  Clock::duration ran_;
  Clock::time_point running_since_ = Clock::now();
  int driver_starting_ = 0;
};

} // namespace spillway
