// Evergreen and Northern Islands. LLVM cannot disassemble their code, so its own listing is read.
#pragma once

#include "machine/binary.h"
#include "machine/operation.h"

namespace spillway {

struct R600Program {
  Binary binary;
  /// Each clause follows the control-flow instruction that runs it, and has that one's offset.
  Disassembly code;
};

/// Reads what `clang -S` writes. Throws InputError.
R600Program read_r600_assembly(std::string_view text);

/// Counts a slot that only helps with another's result, as three of Cayman's do in a multiply.
inline void add_to(Packing &packing, const Operation &op) {
  packing.operations += op.in_bundle ? 1 : 0;
  packing.bundles += op.ends_bundle ? 1 : 0;
}

} // namespace spillway
