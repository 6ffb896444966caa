// A recording: launches with all the memory that they can reach. docs/formats.md has the layout.
#pragma once

#include "support/dim3.h"
#include "support/files.h"
#include "support/text.h"

#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <span>

namespace spillway {

constexpr uint32_t recording_version = 1;

/// Of the kernels' time. A recorded kernel with less is passed over unless it is named.
constexpr double smallest_share = 0.01;

/// Memory is stored, and hashed, in pieces of this size.
constexpr uint64_t chunk_bytes = 4 << 20;

enum class Api { cuda, opencl };

/// Bytes in a recording, as compressed chunks. Equal chunks are stored once.
struct Blob {
  struct Chunk {
    uint64_t offset = 0;
    uint64_t stored_bytes = 0;
  };
  uint64_t size = 0;
  std::vector<Chunk> chunks;
};

/// An allocation, a part of one, or a variable of the kernel's module.
struct Region {
  uint64_t address = 0; ///< where it must lie, as memory may hold pointers; 0 for anywhere
  std::string variable;
  Blob contents;          ///< before the launch
  std::string hash_after; ///< `hash_contents` after it; empty if that was not seen
  bool on_host = false;   ///< pinned memory, which a kernel reaches over the bus
  /// The start of its allocation, if the program divides that among several buffers; else 0.
  uint64_t arena = 0;
};

/// A CUDA texture object. The numbers that name things are the driver's own.
struct Texture {
  uint64_t handle = 0;
  uint32_t kind = 0; ///< a `CUresourcetype`
  uint32_t format = 0;
  uint32_t channels = 0;
  /// An array's width, height and depth; pitched memory's width, height and pitch; else bytes.
  std::array<uint64_t, 3> size{};
  uint64_t address = 0; ///< within a region, unless it is an array
  uint32_t array_flags = 0;
  Blob contents;                  ///< of an array
  std::vector<uint32_t> sampling; ///< a `CUDA_TEXTURE_DESC`
};

struct Argument {
  std::string bytes;
  int region = -1; ///< for a pointer, the region that it points into
  uint64_t offset = 0;
  uint64_t local_bytes = 0;    ///< OpenCL: a `__local` pointer
  bool varies = false;         ///< among the launches that this one stands for
  std::set<int> varying_bytes; ///< which ones; empty where that is not known

  bool varies_in(int first, int count) const {
    return varies && (varying_bytes.empty() ||
                      varying_bytes.lower_bound(first) != varying_bytes.lower_bound(first + count));
  }
};

/// What only an OpenCL launch can say.
struct OpenClRange {
  int dimensions = 0; ///< 0 for as many as the sizes need
  Dim3 offset{};
  bool driver_picks_block = false; ///< the grid then counts threads
};

/// An OpenCL program, as a recording keeps it among its modules.
struct OpenClModule {
  std::string options;
  std::string source;

  std::string bytes() const { return options + '\0' + source; }
  static OpenClModule from(const std::string &bytes) {
    return {bytes.substr(0, bytes.find('\0')), bytes.substr(bytes.find('\0') + 1)};
  }
};

struct Launch {
  Geometry geometry;
  int shared_bytes = 0; ///< dynamic
  int carveout = -1;    ///< the preferred share of shared memory, in percent, if the program set it
  std::vector<Argument> arguments;
  std::vector<Region> regions;

  /// It stands for itself, for all launches of its shape, and for later ones of unrecorded shapes.
  int64_t count = 0;
  int64_t gpu_ns = 0;
  std::array<bool, 3> grid_varies{};
  std::array<bool, 3> block_varies{};
  OpenClRange opencl;
  std::vector<Texture> textures;
  Dim3 cluster{}; ///< blocks; zeros unless the launch sets them
  bool cooperative = false;
  int64_t number = 0; ///< among its kernel's launches, from 1; 0 where that is not known
  std::map<int, uint64_t> limits; ///< those that the program set, by their `CUlimit`
  bool is_partial = false; ///< the parts of an arena that lie far from its pointers are left out

  uint64_t memory_bytes() const;
};

struct RecordedKernel {
  std::string symbol;
  int module = -1;
  int64_t launches = 0;
  int64_t gpu_ns = 0;
  std::string refusal; ///< why no launch of it can be replayed
  std::vector<Launch> samples;
  std::string origin;               ///< the program or the shared library that launched it
  std::string library;              ///< such as cuBLAS or Triton, if it is none of the user's
  std::vector<Blob> nvrtc_programs; ///< those that may have made its module, the latest first
};

struct Recording {
  Api api = Api::cuda;
  std::string device;
  Strings command;
  std::string directory;
  int64_t copies = 0;
  int64_t copy_ns = 0;
  std::vector<Blob> modules;
  std::vector<RecordedKernel> kernels; ///< the most GPU time first

  int64_t kernel_ns() const;
  Strings symbols() const;
};

/// Fills a buffer with the bytes at an offset. Contents pass through in pieces, never whole.
using ReadBytes = std::function<void(uint64_t offset, std::span<char> buffer)>;
using TakeBytes = std::function<void(uint64_t offset, std::span<char> bytes)>;

/// Of each chunk. The hash of all of those is the contents'.
Strings hash_chunks(std::span<char> bytes);
std::string hash_contents(uint64_t size, const ReadBytes &read);

class RecordingWriter {
public:
  explicit RecordingWriter(fs::path file);

  Blob add(uint64_t size, const ReadBytes &read);
  Blob add(std::string_view bytes);
  /// Consecutive chunks, each with its hash.
  std::vector<std::pair<Blob::Chunk, std::string>> add_chunks(std::span<char> bytes);
  uint64_t bytes_written() const { return position_; }
  /// The file is not a recording until this has run.
  void finish(const Recording &recording);

private:
  Blob::Chunk put(std::string_view bytes);

  fs::path file_;
  std::ofstream out_;
  uint64_t position_ = 0;
  std::map<std::string, Blob::Chunk> chunks_by_hash_;
};

class RecordingFile {
public:
  /// Throws InputError for another kind of file, a newer version, or a cut or damaged recording.
  explicit RecordingFile(fs::path file);

  const Recording &recording() const { return recording_; }
  const fs::path &path() const { return file_; }
  void read(const Blob &blob, const TakeBytes &take) const;
  std::string read(const Blob &blob) const;
  /// A hash of a launch's sizes, arguments and memory, and not of where that memory lay.
  std::string digest(const Launch &launch) const;

private:
  std::string bytes_at(uint64_t offset, uint64_t size) const;

  fs::path file_;
  uint64_t file_bytes_ = 0;
  Recording recording_;
};

bool looks_like_recording(const fs::path &file);

} // namespace spillway
