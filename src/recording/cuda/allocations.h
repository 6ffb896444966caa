#pragma once

#include "recording/cuda/driver_calls.h"

#include <cstdint>

namespace spillway {

struct Allocation {
  uint64_t address = 0;
  uint64_t size = 0;
  bool on_host = false; ///< pinned host memory, which a kernel reaches over the bus
};

/// The program's live allocations, kept from the driver calls that make and free them.
class Allocations {
public:
  enum class Handle { texture, texture_view, surface };
  std::map<uint64_t, Handle> handles;

  static std::vector<CUpti_CallbackId> callbacks();

  /// Takes a call that has returned successfully.
  void note(CUpti_CallbackId id, const void *parameters);
  void clear() { *this = {}; }

  /// The allocation that a pointer lies in, or just past.
  const Allocation *find(uint64_t pointer) const;
  /// No allocation lies outside these addresses.
  std::pair<uint64_t, uint64_t> bounds() const;

private:
  std::map<uint64_t, Allocation> by_address_;
};

} // namespace spillway
