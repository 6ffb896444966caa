#pragma once

#include "recording/cuda/driver_calls.h"

#include <cstdint>
#include <optional>

namespace spillway {

struct Allocation {
  enum Kind {
    plain,    ///< of `cuMemAlloc`: any kernel of its context may read all of it
    borrowed, ///< from a pool, another process or another API
    mapped,   ///< neighbouring pieces of `cuMemMap`, as one
    managed,
    pinned, ///< host memory, which a kernel reaches over the bus
  };
  uint64_t address = 0;
  uint64_t size = 0;
  Kind kind = plain;
  CUcontext context = nullptr; ///< that it ends with, if any
  /// A launch has pointed into its middle, as happens with a caching allocator.
  bool is_arena = false;

  uint64_t end() const { return address + size; }
};

/// The program's live allocations and its limits, kept from the driver calls that change them.
class Allocations {
public:
  enum class Handle { texture, texture_view, surface };
  std::map<uint64_t, Handle> handles;

  static std::vector<CUpti_CallbackId> callbacks();

  /// The allocation that a successful call made or, with size 0, the address that it freed.
  static std::optional<Allocation> effect_of(CUpti_CallbackId id, const void *parameters);

  /// Takes a call that has returned successfully.
  void note(CUpti_CallbackId id, const void *parameters, CUcontext context);
  /// Takes a word of a launch's arguments, and says whether it is a pointer.
  bool note_pointer(uint64_t word);
  void forget(CUcontext context);

  /// The allocation that a pointer lies in, or just past.
  const Allocation *find(uint64_t pointer) const;
  /// No allocation lies outside these addresses.
  std::pair<uint64_t, uint64_t> bounds() const;
  /// Those that the program has set in the current context.
  std::map<int, uint64_t> limits_here() const;

private:
  void add(Allocation allocation);
  void erase(uint64_t begin, uint64_t end);

  std::map<uint64_t, Allocation> by_address_;
  std::map<CUcontext, std::map<int, uint64_t>> limits_;
  std::map<uint64_t, CUcontext> handle_contexts_;
};

} // namespace spillway
