// With a caching allocator or an arena, a launch's allocations hold far more than its own buffers.
// One replay with a probe on each access shows which pages it touches.
#pragma once

#include "project/baseline.h"
#include "runner/protocol.h"

namespace spillway {

/// A launch faults in a replay, and a part of its arena was not recorded.
class ReachesFurther : public Refusal {
  using Refusal::Refusal;
};

bool lies_in_an_arena(const RecordedKernel &kernel);

/// Writes the kernel's samples to `output` with only the touched parts of their arenas, each
/// pointer's part as a region of its own. The kernel stands at `position` there. A sample that
/// cannot be probed stays whole. Throws ReachesFurther.
RecordedKernel write_footprints(const RecordingFile &file, int index, const Baseline &baseline,
                                const DeviceInfo &device, const fs::path &output, int position);

// The parts of that which need no GPU.

/// Nothing if the PTX reaches memory in a way that has no probe.
std::optional<std::string> with_page_probes(const std::string &ptx);
/// From the counters that such a kernel leaves.
std::function<bool(uint64_t address)> touched_pages(std::vector<uint64_t> counters);

struct Piece {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool operator==(const Piece &) const = default;
};
std::vector<Piece> touched_pieces(Piece region, const std::set<uint64_t> &pointers,
                                  const std::function<bool(uint64_t)> &is_touched);

} // namespace spillway
