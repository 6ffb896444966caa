// What launches read and write, and whether one thread's accesses meet another's.
#pragma once

#include "ir/thread_accesses.h"
#include "timeline/kernel_code.h"

namespace spillway {

struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool overlaps(const AddressRange &other) const { return begin < other.end && other.begin < end; }
};

struct LaunchAccess : ThreadAccess {
  AddressRange range; ///< that all threads together stay in
  int parameter = -1;
};

/// How the accesses of two launches lie to each other, where one of them writes.
enum class Overlap : uint8_t {
  apart,
  /// Each such element belongs to one thread in both, so no barrier is needed between them.
  within_threads,
  across_threads, ///< or not known
};

class KernelMemory {
public:
  KernelMemory(const TracedRun &run, PtxFinder finder) : run_(run), finder_(std::move(finder)) {}

  /// For a kernel that cannot be read, one access that may be anywhere.
  const std::vector<LaunchAccess> &accesses_of(const Call &launch);
  bool may_write(const Call &launch, const AddressRange &range);
  Overlap overlap(const Call &first, const Call &second);

private:
  const TracedRun &run_;
  PtxFinder finder_;
  std::map<uint32_t, std::vector<LaunchAccess>> by_setup_;
};

} // namespace spillway
