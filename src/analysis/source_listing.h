#pragma once

#include "analysis/holders.h"

namespace spillway {

struct ListedInstruction {
  uint64_t offset = 0;
  std::string text;
  std::optional<Pressure> live;
  size_t position = 0; ///< in the kernel; on VLIW chips a whole clause has one offset
};

/// A line of source with all that was made of it.
struct ListedLine {
  Location location; ///< line 0 for code that belongs to no line
  std::string text;
  Strings ir;
  std::vector<ListedInstruction> machine;
  std::vector<int> ir_positions; ///< of each of `ir`, among all of the kernel's
};

/// Every instruction appears once. Code inlined from a library goes to the user's line that called
/// it. The lines are in source order, with the code that has no line last.
std::vector<ListedLine> list_by_source_line(const std::vector<Instruction> &ir,
                                            const KernelFacts &facts, const PressureView &pressure);

} // namespace spillway
