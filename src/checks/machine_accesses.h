// What the checks on access patterns share.
#pragma once

#include "checks/check.h"

namespace spillway {

/// An access whose lanes' addresses are known, as it reached the machine code.
struct MachineAccess {
  const WaveAccess *wave = nullptr;
  int bytes = 0; ///< wider than in the IR where the compiler merged it with its neighbours
  Location place;
  std::string description; ///< "the load of `tile[x][y]`"
  std::string index;       ///< empty where the source is not known
  bool in_loop = false;
};

std::vector<MachineAccess> machine_accesses(const Case &kernel, Space space);

/// What a message adds where the block's shape was assumed.
std::string shape_caveat(const Case &kernel);

/// Only one finding stays on a line, and it should be the worst.
Findings worst_first(std::vector<std::pair<int, Finding>> ranked);

} // namespace spillway
