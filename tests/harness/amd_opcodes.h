// Every instruction of an AMD chip, with the registers that LLVM's tables say it reads and writes.
// It shares no code with Spillway's decoder, which goes by the text.
#pragma once

#include "machine/operation.h"

#include <string>
#include <vector>

namespace spillway {

struct AmdSample {
  std::string bytes;
  RegisterSet defs;
  RegisterSet uses; ///< without the tied ones
  RegisterSet tied; ///< definitions that are inputs as well
  bool may_load = false;
  bool may_store = false;
};

/// A few encodings of each opcode, which differ in their modifiers. No two operands overlap.
std::vector<AmdSample> amd_samples(const std::string &chip, int wave_size);

} // namespace spillway
