// The memory of a simulated launch. Every buffer and variable lies far from the others, so that an
// access past its end meets none of them, and can be blamed on the nearest.
#pragma once

#include "machine/operation.h"
#include "recording/recording.h"

#include <deque>

namespace spillway {

struct Area {
  std::string name;
  Space space = Space::global;
  uint64_t address = 0; ///< generic
  uint64_t size = 0;
  size_t place = 0;     ///< within a group's shared memory, or a thread's stack
  std::string contents; ///< of any other

  bool holds(uint64_t first, uint64_t bytes) const {
    return first - address <= size && bytes <= size - (first - address);
  }
};

class AddressMap {
public:
  static constexpr uint64_t largest_launch = uint64_t{16} << 30;
  static constexpr uint64_t largest_shared = 512 << 10; ///< or any one array on the stack

  /// Reads the launch's buffers. `names` are those of its arguments, where they are known.
  AddressMap(const RecordingFile &file, const Launch &launch, const Strings &names);

  /// What is added to an address of a space to make it generic.
  static constexpr uint64_t window_of(Space space) {
    return space == Space::shared  ? uint64_t{0x7f00} << 48
           : space == Space::stack ? uint64_t{0x7e00} << 48
                                   : 0;
  }

  /// The recording's contents take the place of a variable's own.
  Area &add(Space space, const std::string &name, uint64_t size, int alignment);
  /// An argument's bytes, with the address that its buffer has here.
  std::string bytes_of(const Argument &argument) const;
  /// The area that holds the address, or else the nearest. Null if there is none in its space.
  Area *nearest(uint64_t address);
  const Area *find(std::string_view name) const;
  /// Puts the recorded contents into the variables, once all have been added.
  void restore_variables();
  /// Whether each region now hashes as it did after the recorded launch, where that is known.
  bool matches_recording() const;

  size_t shared_bytes = 0;
  size_t stack_bytes = 0;
  std::deque<Area> areas; ///< first the launch's regions, in their order

private:
  const Launch &launch_;
  std::map<uint64_t, Area *> by_address_;
};

} // namespace spillway
