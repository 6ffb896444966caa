#pragma once

#include "machine/binary.h"
#include "recording/cuda/allocations.h"
#include "recording/recording.h"

namespace spillway {

/// The memory that a launch can reach: its module's variables, and every allocation that a word in
/// its arguments points into, or a word in memory already reached.
class MemorySnapshot {
public:
  /// With the GPU idle, stores the memory and adds it to `launch`. Throws Refusal for memory
  /// that cannot be replayed.
  MemorySnapshot(Launch &launch, CUmodule module, const Binary &binary,
                 const Allocations &allocations, RecordingWriter &writer);

  /// Once the launch has run, notes what it left, which a replay must reproduce.
  void finish(Launch &launch) const;

private:
  void reach_from(std::string_view bytes, const Allocations &allocations);
  void add_textures(std::string_view bytes, bool is_argument, Launch &launch,
                    const Allocations &allocations, RecordingWriter &writer);

  struct Place {
    Allocation memory;
    std::string variable;
  };
  std::vector<Place> places_;
  std::map<uint64_t, size_t> index_by_address_;
};

} // namespace spillway
