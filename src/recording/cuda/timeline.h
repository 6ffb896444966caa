#pragma once

#include "recording/cuda/cupti_library.h"
#include "recording/recording.h"

#include <mutex>
#include <set>
#include <unordered_map>

namespace spillway {

/// Sums the GPU time of kernels and copies from CUPTI's activity records. Those arrive late and on
/// other threads, so it has a lock of its own.
class Timeline {
public:
  /// Starts collecting. There is one a process, and it is never destroyed.
  static Timeline &start();

  /// `sample` is -1 for a launch that no sample stands for.
  void expect_kernel(uint32_t correlation, size_t kernel, int sample);
  /// Copies made within this call are the recorder's own.
  void ignore_copies(uint32_t correlation);

  /// Adds the times, and the kernels that ran with no launch call of their own.
  void add_to(Recording &recording);

private:
  using Slot = std::pair<size_t, int>;
  struct Total {
    int64_t count = 0;
    int64_t ns = 0;
  };

  void take(const CUpti_Activity &record);

  std::mutex mutex_;
  std::unordered_map<uint32_t, Slot> expected_;
  std::set<uint32_t> ignored_;
  std::map<Slot, int64_t> kernel_ns_;
  std::map<std::string, Total> unannounced_;
  Total copies_;
};

} // namespace spillway
