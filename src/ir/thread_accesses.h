// Where each thread of a launch reads and writes global memory, from the PTX and the launch's own
// arguments.
#pragma once

#include "machine/disassembly.h"
#include "support/dim3.h"

#include <functional>

namespace spillway {

/// `constant`, plus each of a thread's six indices times its step, plus any multiple of `period`.
struct Affine {
  int64_t constant = 0;
  std::array<int64_t, 6> steps{}; ///< for `threadIdx`, then `blockIdx`
  int64_t period = 0;             ///< 0 outside loops

  auto operator<=>(const Affine &) const = default;
};

struct ThreadAccess {
  /// The argument that the address comes from. For a `__device__` variable, a hash of its name with
  /// the top bit set. 0 if it cannot be traced, so that any memory may be meant.
  uint64_t pointer = 0;
  std::optional<Affine> address;
  int bytes = 0;
  bool reads = false;
  bool writes = false;

  bool is_to_variable() const { return pointer >> 63 != 0; }
  auto operator<=>(const ThreadAccess &) const = default;
};

struct ArgumentWord {
  uint64_t value = 0;
  bool is_pointer = false;
};
/// Some bytes of a parameter. Nothing if they are not the same in all launches.
using ArgumentReader =
    std::function<std::optional<ArgumentWord>(size_t parameter, size_t offset, int bytes)>;

/// Each different access once. It assumes that no index wraps.
std::vector<ThreadAccess> thread_accesses(const Disassembly &ptx, const std::string &kernel,
                                          const Geometry &geometry,
                                          const ArgumentReader &arguments);

} // namespace spillway
