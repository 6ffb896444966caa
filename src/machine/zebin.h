// Intel's GPUs: a zebin, with the assembly that the compiler dumps while it makes one.
#pragma once

#include "machine/binary.h"
#include "machine/disassembly.h"

namespace spillway {

/// One attempt at a kernel. The compiler makes several, of other widths or with other options.
struct GenDump {
  std::string assembly;
  std::string bytes;
};

struct GenProgram {
  Binary binary;
  Disassembly code;
};

bool is_zebin(std::string_view bytes);

/// A zebin rounds private memory up, and on most chips lumps spills and arrays together, so those
/// figures come from the dump that holds its code. Throws InputError.
GenProgram read_zebin(std::string_view bytes, const std::vector<GenDump> &dumps);

} // namespace spillway
