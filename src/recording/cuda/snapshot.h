#pragma once

#include "machine/binary.h"
#include "recording/cuda/chunk_store.h"

namespace spillway {

/// The memory that a launch can reach: its module's variables, and every allocation that a word in
/// its arguments points into, or a word in memory already reached.
///
/// A large arena is mostly other kernels' buffers. Of that, it keeps what the launch changed, and
/// as much after each pointer as the GPU can move in the time that the launch took. Since neither
/// is known before, the arena waits in a copy on the device until then.
class MemorySnapshot {
public:
  struct Options {
    bool whole_arenas = false;
    bool sees_launch = true; ///< `finish` is to follow
  };

  /// With the GPU idle. Throws Refusal for memory that cannot be replayed.
  MemorySnapshot(Launch &launch, CUmodule module, const Binary &binary,
                 const Allocations &allocations, ChunkStore &store, Options options);

  /// If not, `launch` has all its regions already.
  bool sees_launch() const { return options_.sees_launch; }
  /// Once the launch has run, adds its regions with what it left, which a replay must reproduce.
  void finish(Launch &launch, double seconds);
  /// For a launch that does not end. Throws Refusal unless it has all its regions already.
  void give_up() const;

private:
  struct Place {
    Allocation memory;
    std::string variable;
    std::set<uint64_t> pointed_chunks;
    /// Empty unless it was surveyed. The address of one that can no longer be had is 0.
    std::vector<DeviceChunk> before;
    std::shared_ptr<DeviceBuffer> copy;
    std::optional<Blob> contents; ///< absent for an arena that waits
  };

  void reach_from(std::string_view bytes, const Allocations &allocations);
  void add_textures(std::string_view bytes, bool is_argument, Launch &launch,
                    const Allocations &allocations);
  void read(size_t index, Launch &launch, const Allocations &allocations);
  bool is_kept_in_part(const Place &place) const;
  void copy_on_device(Place &place) const;
  std::vector<bool> chunks_to_keep(const Place &place, std::span<const DeviceChunk> after,
                                   double seconds) const;
  void add_parts(Launch &launch, const Place &place, std::span<const DeviceChunk> after,
                 double seconds);
  void add_regions(Launch &launch, std::optional<double> seconds);

  ChunkStore *store_;
  Options options_;
  std::vector<Place> places_;
  std::map<uint64_t, size_t> index_by_address_;
};

} // namespace spillway
