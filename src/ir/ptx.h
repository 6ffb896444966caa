#pragma once

#include "machine/disassembly.h"
#include "support/text.h"

namespace spillway {

/// The statements of each kernel and function in a PTX module, labels included, declarations not.
Disassembly parse_ptx(std::string_view text);

struct PtxStatement {
  std::string predicate; ///< the register of `@%p1` or `@!%p1`
  Strings opcode;        ///< split at its dots: `mad`, `lo`, `s32`
  Strings operands;
};

PtxStatement split_ptx(std::string_view statement);

} // namespace spillway
