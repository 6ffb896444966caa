// What became of each loop of the source.
#pragma once

#include "analysis/holders.h"

namespace spillway {

struct LoopReport {
  enum Fate { kept, fully_unrolled, removed };
  Location place;
  UnrollRequest request;
  Fate fate = kept;
  /// Of the body, in the main machine loop or, fully unrolled, in all. Absent where only the
  /// compiler's remarks could tell, and there are none.
  std::optional<int> copies;
  /// Its trips vary, and the compiler unrolled it for the most that it might have.
  bool copies_are_a_limit = false;
  int copies_by_assembler = 1; ///< the factor of `copies` that ptxas added
  int instructions = 0;        ///< in the main machine loop; fully unrolled, in one instance
  int all_instructions = 0;    ///< with its tails, and wherever it was inlined
  int registers = 0;           ///< the most that are live in it; 0 where that is not known
  std::string refusal;         ///< the compiler's reason for not following the request
  Packing packing;             ///< of `instructions`
  std::string source;          ///< its first line, as in `LinePressure`

  double instructions_per_trip() const {
    return static_cast<double>(instructions) / std::max(1, copies.value_or(1));
  }
};

/// A report with what it was made from, which lasts only as long as the kernel's facts.
struct StudiedLoop {
  LoopReport report;
  const Routine *routine = nullptr; ///< null without a source
  const SourceLoop *source = nullptr;
  const MachineLoop *main = nullptr;
  std::vector<int> instructions; ///< all that come from it
};

/// Rolled up, such a loop would put its array on the stack. It needs a source.
bool indexes_own_array(const StudiedLoop &loop);

/// In source order. Without a source, the machine loops that have a line.
std::vector<StudiedLoop> study_loops(const KernelFacts &facts, const PressureView &pressure);

} // namespace spillway
