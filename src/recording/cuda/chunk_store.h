// Gets device memory into a recording. A kernel of the recorder's own digests each chunk where it
// lies, so only contents that were never seen cross the bus.
#pragma once

#include "recording/cuda/allocations.h"
#include "recording/recording.h"

namespace spillway {

constexpr std::string_view survey_kernel = "spillway_survey";

/// Equal for chunks with equal contents.
using Digest = std::array<uint64_t, 2>;

struct Surveyed {
  Digest digest{};
  uint64_t may_hold_pointers = 0;
};

/// A chunk in device memory: in its allocation, or in a copy of that.
struct DeviceChunk {
  uint64_t address = 0;
  uint64_t size = 0;
  Digest digest{};
};

/// All of it needs an idle GPU, and throws RunError if the driver fails.
class ChunkStore {
public:
  explicit ChunkStore(RecordingWriter &file) : writer(file) {}

  /// Others are small, or would be moved to the GPU by a kernel that reads them.
  static bool can_survey(const Allocation &allocation);
  /// One for each chunk. A word within `bounds` may be a pointer.
  std::vector<Surveyed> survey(const Allocation &allocation, std::pair<uint64_t, uint64_t> bounds);

  bool is_stored(const Digest &digest) const { return stored_.contains(digest); }
  std::vector<Blob::Chunk> store(std::span<const DeviceChunk> chunks);
  /// What `hash_contents` would give for them.
  std::string hash(std::span<const DeviceChunk> chunks);
  /// It lasts until the next call.
  std::span<char> download(std::span<const DeviceChunk> chunks);

  void forget(CUcontext context) { tools_.erase(context); }

  RecordingWriter &writer;

private:
  /// They end with their context.
  struct Tools {
    CUfunction survey = nullptr;
    char *pinned = nullptr;
  };

  Tools &tools();
  /// Those that `known` lacks, downloaded a batch at a time.
  void fetch(std::span<const DeviceChunk> chunks, const std::function<bool(const Digest &)> &known,
             const std::function<void(std::span<const DeviceChunk>, std::span<char>)> &take);

  std::map<CUcontext, Tools> tools_;
  std::map<Digest, Blob::Chunk> stored_;
  std::map<Digest, std::string> hashes_;
};

/// Device memory of the recorder's own.
class DeviceBuffer {
public:
  explicit DeviceBuffer(uint64_t bytes);
  DeviceBuffer(const DeviceBuffer &) = delete;
  DeviceBuffer &operator=(const DeviceBuffer &) = delete;
  ~DeviceBuffer();

  CUdeviceptr address = 0;
};

} // namespace spillway
