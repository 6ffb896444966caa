// A kernel without a host program, described in TOML. docs/formats.md has the keys.
#pragma once

#include "launch_file/element_type.h"
#include "recording/recording.h"

namespace spillway {

constexpr int launch_file_version = 1;

struct BufferSpec {
  enum Fill { zero, iota, random, from_file };
  Fill fill = zero;
  uint64_t count = 0;
  uint64_t seed = 0;
  std::array<double, 2>
      range{}; ///< of `random`: from the first, up to but not including the second
  fs::path file;
  uint64_t file_offset = 0; ///< past a .npy header
};

struct ArgumentSpec {
  enum Kind { scalar, buffer, local, null, structure };
  Kind kind = scalar;
  int line = 0;
  ElementType type;
  std::string bytes; ///< scalar; in a struct, also an array of them
  BufferSpec contents;
  uint64_t local_bytes = 0;
  std::vector<ArgumentSpec> members; ///< structure

  /// With those that its members point to.
  uint64_t buffer_bytes() const;
};

struct LaunchFile {
  fs::path file;
  fs::path source;
  std::string kernel;
  Strings flags;
  Geometry geometry;
  std::vector<ArgumentSpec> arguments;
};

/// Throws InputError, naming the line, for anything that is missing, unknown or out of range.
LaunchFile read_launch_file(const fs::path &file);

/// Throws InputError unless the arguments are those that the kernel takes.
void require_fit(const LaunchFile &launch, const std::vector<Parameter> &parameters, Api api);

/// Writes the launch as a recording, which is all that the runner reads.
void write_as_recording(const LaunchFile &launch, const std::string &symbol, Api api,
                        const fs::path &file);

} // namespace spillway
