#pragma once

#include "timeline/timeline.h"

namespace spillway {

/// The log that a CUDA program would leave on a GPU with fixed costs. Each call names its line.
/// Kernels are those of tests/data/timeline/kernels.cu.
class ScriptedRun {
public:
  static constexpr int64_t launch_ns = 4000;
  static constexpr int threads = 4096;
  static constexpr uint64_t buffer_bytes = 64 << 20;
  static constexpr uint64_t buffer(int number) { return uint64_t{1} << 32 | number * buffer_bytes; }

  ScriptedRun();

  /// Each gives its call, for a test to change.
  Call &launch(int line, const std::string &kernel, uint64_t out, uint64_t in, int64_t ns = 1000);
  /// From or to pageable memory. Equal `contents` are equal bytes.
  Call &copy(int line, Call::Kind kind, uint64_t device, uint64_t bytes, uint64_t contents);
  Call &wait(int line);
  Call &manage(int line, Call::Kind kind, uint64_t device);
  void pause(int64_t ns) { host_ += ns; }

  RunTimeline analysed() const;
  static PtxFinder finder();

  CallLog log;
  Geometry geometry{{threads / 256, 1, 1}, {256, 1, 1}};

private:
  Call &add(int line, Call::Kind kind, int64_t host_ns, int64_t device_ns, bool blocks);

  int64_t host_ = 1'000'000;
  int64_t device_ = 0;
};

} // namespace spillway
