#pragma once

#include "machine/code.h"

namespace spillway {

/// A natural loop of the control-flow graph. Those that share a header are one.
struct MachineLoop {
  int header = 0;
  int parent = -1;
  int depth = 1;
  std::vector<int> blocks;  ///< with those of the loops inside it, in order
  std::vector<int> latches; ///< the blocks that go back to the header
};

struct MachineLoops {
  std::vector<MachineLoop> all; ///< each before the loops inside it
  std::vector<int> innermost;   ///< by block; -1 outside all loops

  int depth_of(int block) const { return innermost[block] < 0 ? 0 : all[innermost[block]].depth; }
};

MachineLoops find_machine_loops(const Code &code);

} // namespace spillway
