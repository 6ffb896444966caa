// What the compilers say of their own decisions.
#pragma once

#include "machine/disassembly.h"
#include "support/text.h"

namespace spillway {

struct UnrollDecision {
  enum Kind { refused, partial, full };
  std::string function;
  Location loop; ///< the file as the compiler spelled it
  Kind kind = refused;
  int copies = 1;
  int depth = 0;      ///< 1 for a loop that is in none; 0 if it is not said
  std::string reason; ///< the compiler's own words, when it did not do as a hint asked
};

/// From nvcc's `-pass-remarks=loop-unroll`.
std::vector<UnrollDecision> unroll_decisions_of_nvcc(std::string_view log);
/// From Clang's optimisation record.
std::vector<UnrollDecision> unroll_decisions_of_clang(std::string_view yaml);

/// What ptxas says of lost performance, each message once and without its heading.
Strings advice_of_ptxas(std::string_view log);

struct Frame {
  int spill_bytes = 0;
  std::vector<int> spill_slots; ///< offsets, in words
};

/// Each function's stack frame, from Clang's `-Rpass-analysis=stack-frame-layout`.
std::map<std::string, Frame> frames_from_remarks(std::string_view log);

} // namespace spillway
