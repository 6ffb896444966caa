#pragma once

#include "machine/code.h"

namespace spillway {

/// The registers that are taken while an instruction runs: those live before it or after it, and
/// those that it writes.
struct Pressure {
  int registers = 0;
  int scalar_registers = 0;
};

struct Liveness {
  std::vector<RegisterSet> live_in; ///< by block
  std::vector<RegisterSet> live_out;
  std::vector<bool> reachable;
  /// By instruction. In a called function it leaves out what the callers hold.
  std::vector<Pressure> pressure;
  /// Predicated definitions after which the old value may still be read, as instruction and
  /// register.
  std::vector<std::pair<int, Register>> partial_writes;

  RegisterSet taken_at(const Code &code, int instruction) const;
  RegisterSet live_after(const Code &code, int instruction) const;
};

/// Also fills in what each call and return of `code` reads and writes.
Liveness find_liveness(Code &code);

} // namespace spillway
