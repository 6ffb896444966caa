// What an observer inside a program is told, and what it saw. Each process writes a line of JSON
// for each event as it happens, so a crash loses none, and the bytes that came back to a second
// file. The format lasts for one release: only the cache keeps it.
#pragma once

#include "support/files.h"
#include "support/text.h"
#include "verify/variation.h"

#include <fstream>
#include <set>
#include <variant>

namespace spillway {

/// Names the file with the orders. Their folder takes the trace.
constexpr const char *observer_orders_variable = "SPILLWAY_OBSERVE";

struct Orders {
  /// Only times are taken, so that the program runs as it would alone.
  bool timed = false;
  DataVariation variation;
};

std::string encode_orders(const Orders &orders);
Orders decode_orders(std::string_view text);

/// A call stack, the innermost first: each frame's file, and the address in that file.
using Stack = std::vector<std::pair<std::string, uint64_t>>;

/// Stacks and buffers are numbered in order of appearance; -1 is none.
struct Buffer {
  uint64_t bytes = 0;
  int stack = -1;
  /// As each kernel that takes it declares it.
  std::set<Number> passed_as;
  std::string first_use; ///< "argument 2 of smooth"

  Number declared() const { return passed_as.size() == 1 ? *passed_as.begin() : Number::unknown; }
};

struct BufferUse {
  int buffer = -1;
  Number number = Number::unknown;
  std::string kernel;
  int position = 0;
};

struct Upload {
  std::string hash; ///< before any variation
  int buffer = -1;
  Number guess = Number::unknown;
  /// A sum over its words, which does not depend on their order or on how they are cut into copies.
  uint64_t word_sum = 0;
  bool after_readback = false;
  bool varied = false;
};

/// Bytes that came back from the device.
struct Readback {
  std::string hash;
  uint64_t size = 0;
  int buffer = -1;
  uint64_t offset = 0; ///< in the buffer
  uint64_t host_address = 0;
  int stack = -1; ///< none for memory that the host reads in place
  int thread = 0;
  int64_t stored_at = -1; ///< -1 past the limit of what is kept
  std::string_view bytes;
};

struct RunFault {
  enum Kind : uint8_t {
    failed_call, ///< a launch, a copy or a wait
    overrun,
    unawaited_copy,
    failed_build, ///< of OpenCL kernels; the text is the log
    /// No fault of the program's: results come back in a way that is not followed.
    blind_spot,
  };

  Kind kind = failed_call;
  std::string text;
  int buffer = -1;
  int stack = -1;
};

struct KernelTime {
  std::string symbol;
  int64_t launches = 0;
  int64_t ns = 0;
};

/// Each time is that in which any stream was so engaged, so overlapping work counts once.
struct Times {
  int64_t kernel_ns = 0;
  int64_t copy_ns = 0;
  int64_t device_ns = 0;
  /// From the start of the process to its exit, less the driver's own start, which is most of a
  /// short run and varies by more than a patch gains.
  int64_t run_ns = 0;
};

struct SeveralStreams {};
struct Ended {};

using Event = std::variant<Stack, Buffer, BufferUse, Upload, Readback, RunFault, KernelTime, Times,
                           SeveralStreams, Ended>;

class TraceWriter {
public:
  TraceWriter(const fs::path &folder, std::string_view api);

  void write(const Event &event);
  /// Where the bytes are kept, or -1. Equal ones are kept once.
  int64_t store(const std::string &hash, std::string_view bytes);

private:
  std::ofstream events_;
  std::ofstream data_;
  int64_t stored_bytes_ = 0;
  std::map<std::string, int64_t> places_;
};

/// All processes of a run, in the order of their start.
struct RunTrace {
  std::vector<Stack> stacks;
  std::vector<Buffer> buffers;
  std::vector<Upload> uploads;
  std::vector<Readback> readbacks;
  std::vector<RunFault> faults;
  std::map<std::string, KernelTime> kernels;
  Times times;
  bool uses_cuda = false;
  bool has_several_streams = false;
  bool complete = true; ///< each process ended through `exit`
  std::vector<MappedFile> data;

  Number declared(int buffer) const {
    return buffer < 0 ? Number::unknown : buffers.at(buffer).declared();
  }
};

RunTrace read_trace(const fs::path &folder);

} // namespace spillway
