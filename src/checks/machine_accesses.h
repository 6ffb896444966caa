// What the checks on access patterns share.
#pragma once

#include "checks/check.h"

#include <set>

namespace spillway {

/// An access whose lanes' addresses are known, as it reached the machine code.
struct MachineAccess {
  const WaveAccess *wave = nullptr;
  std::vector<int> code;
  int bytes = 0; ///< wider than in the IR where the compiler merged it with its neighbours
  Location place;
  bool in_loop = false;
  std::string description; ///< "the load of `tile[x][y]`"

  // Empty where the source is not known.
  std::string object;
  std::string index;
  bool by_accessor = false;
  int alignment = 0; ///< of the struct that it is a part of, if each lane has the next one

  /// Those that the lanes use.
  std::set<int64_t> addresses() const;
  /// The median distance from one of them to the next.
  int64_t step() const;
};

std::vector<MachineAccess> machine_accesses(const Case &kernel, Space space);

/// What a message adds where the block's shape was assumed.
std::string shape_caveat(const Case &kernel);

/// Whether an instruction is a compare-and-swap.
bool is_swap(const Code &code, int instruction);

} // namespace spillway
