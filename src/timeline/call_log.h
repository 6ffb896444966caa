// What the tracer, inside the program, leaves for `timeline`. The file lasts for one command, so
// its records are the structs' own bytes.
#pragma once

#include "support/dim3.h"
#include "support/files.h"
#include "support/location.h"

#include <vector>

namespace spillway {

/// Names the folder in which each traced process leaves a `.calls` file.
constexpr const char *tracer_folder_variable = "SPILLWAY_TIMELINE_FOLDER";

/// Of the clock that all processes share.
int64_t monotonic_ns();

/// One call of the driver that gives the device work, waits for it, or manages its memory.
struct Call {
  enum Kind : uint8_t {
    launch,
    graph,
    upload,
    download,
    device_copy,
    fill,
    allocation,
    release,
    wait,
    marker, ///< an event, or another order among streams
  };
  enum Scope : uint8_t { stream_only, whole_device, one_event }; ///< of a wait

  int64_t begin = 0;
  int64_t end = 0;
  int64_t device_begin = 0; ///< both are 0 for a call with no work on the device
  int64_t device_end = 0;
  uint32_t site = 0;   ///< in the log its stack, which `TracedRun` then puts in a site
  uint32_t detail = 0; ///< a launch's setup; else its place among the transfers, if it has memory
  uint32_t ticket = 0; ///< by which its time on the device is reported
  uint32_t stream = 0;
  Kind kind = marker;
  Scope scope = stream_only;
  bool timed = false;       ///< its work is timed on the device
  bool after_clock = false; ///< the program has read a clock since this thread's last call
  bool pending = false;     ///< it may use host memory until the program waits for it
  bool pageable = false;

  bool is_kernel() const { return kind <= graph; }
  bool is_transfer() const { return kind == upload || kind == download; }
  bool is_work() const { return kind <= fill; }
  bool has_memory() const { return kind >= upload && kind <= release; }
  int64_t device_ns() const { return device_end - device_begin; }
};

/// The memory that a call copies, fills, allocates or releases.
struct Transfer {
  uint64_t device = 0; ///< 0 where it is not known
  uint64_t host = 0;   ///< 0 but for an upload or a download
  uint64_t bytes = 0;
  uint64_t sample_hash = 0; ///< of a few pieces of the host's bytes; 0 if they were not read
  uint64_t hash = 0;        ///< of all of them; 0 if there was no time for that
};

struct DeviceSpan {
  uint32_t ticket = 0;
  int64_t begin = 0;
  int64_t end = 0;
};

struct LoggedKernel {
  std::string symbol;
  std::vector<std::array<uint32_t, 2>> parameters; ///< offset and size
  std::string source;                              ///< of an OpenCL program
  std::string options;

  bool operator==(const LoggedKernel &) const = default;
};

/// A word of a launch's arguments that points into an allocation.
struct PointerArgument {
  uint64_t offset = 0; ///< among the arguments' bytes
  uint64_t value = 0;
  uint64_t begin = 0; ///< of the allocation
  uint64_t end = 0;
};

/// Stands for all launches of a kernel that have these sizes and pointers.
struct LaunchSetup {
  uint32_t kernel = 0;
  Geometry geometry;
  std::vector<PointerArgument> pointers;
  std::string arguments; ///< of the first launch; empty once the tracer has no more room
  std::string varying;   ///< beside those: not 0 where a later launch had another byte
};

struct CallStack {
  /// Each is a module's number and an address in its file, the innermost first.
  std::vector<std::array<uint64_t, 2>> frames;
  std::vector<Location> script; ///< the lines of Python that made the call
};

struct LoggedDevice {
  bool is_cuda = false;
  bool is_discrete = true; ///< its copies cross a bus
  /// The host may see a kernel's results without a copy, as with managed memory.
  bool shares_memory = false;
  bool sees_clocks = false;
  int capability = 0; ///< of an NVIDIA GPU, as in 90
  double bytes_per_ns = 0;
};

struct CallLog {
  std::string device_name;
  LoggedDevice device;
  std::string first_failure; ///< of a call; such calls are not logged
  std::vector<Call> calls;
  std::vector<Transfer> transfers;
  std::vector<DeviceSpan> spans;
  std::vector<LoggedKernel> kernels;
  std::vector<LaunchSetup> setups;
  std::vector<std::string> modules;
  std::vector<CallStack> stacks;
  bool complete = false;
};

/// Appends the calls, transfers and spans of `log` to a file, and takes them out of it.
void spill_calls(CallLog &log, const fs::path &file);
/// Appends all that is left.
void complete_log(CallLog &log, const fs::path &file);
CallLog read_call_log(const fs::path &file);

} // namespace spillway
