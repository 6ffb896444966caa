#pragma once

#include "replay/recording.h"

namespace spillway {

/// Gives a fresh process device memory at the recorded addresses, so that pointers inside buffers
/// and structs stay valid.
class RecordedAddresses {
public:
  /// Claims the addresses from the operating system. Must run before the driver starts, which takes
  /// large ranges for itself. Throws AddressesTaken.
  explicit RecordedAddresses(std::span<const Region> regions);

  /// Hands them over to the driver and backs them with zeroed memory. Throws AddressesTaken.
  void map(int device) const;

private:
  struct Range {
    uint64_t begin;
    uint64_t end;
  };
  std::vector<Range> ranges(uint64_t alignment) const;

  std::span<const Region> regions_;
};

} // namespace spillway
