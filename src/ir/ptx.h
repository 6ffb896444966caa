#pragma once

#include "machine/disassembly.h"
#include "support/text.h"

namespace spillway {

/// What a statement's `offset` is: its number, or where it starts in the text.
enum class PtxOffsets { in_statements, in_bytes };

/// The statements of each kernel and function in a PTX module, labels included, declarations not.
Disassembly parse_ptx(std::string_view text, PtxOffsets offsets = PtxOffsets::in_statements);

} // namespace spillway
