// An AMD instruction as LLVM prints it, taken apart for the files that decode it.
#pragma once

#include "machine/operation.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {

struct AmdText {
  using Words = std::initializer_list<llvm::StringRef>;

  explicit AmdText(llvm::StringRef line) : text(line), name(line.split(' ').first) {
    llvm::StringRef rest = line.split(' ').second;
    if (name == "exp" || name == "export") rest = rest.split(' ').second; // its target
    rest.split(operands, ", ", -1, false);
    if (!operands.empty()) std::tie(operands.back(), modifiers) = operands.back().split(' ');
  }

  bool starts(Words prefixes) const {
    return llvm::any_of(prefixes, [&](llvm::StringRef prefix) { return name.starts_with(prefix); });
  }
  bool has(Words parts) const {
    return llvm::any_of(parts, [&](llvm::StringRef part) { return name.contains(part); });
  }
  /// Whether its modifiers hold any of these.
  bool says(Words parts) const {
    return llvm::any_of(parts, [&](llvm::StringRef part) { return modifiers.contains(part); });
  }
  /// What follows a key such as `offset:`, up to the next modifier.
  llvm::StringRef value_of(llvm::StringRef key) const {
    return modifiers.split(key).second.split(' ').first;
  }

  /// It copies between memory and LDS, and no register holds the data.
  bool bypasses_registers() const {
    return has({"load_lds", "store_lds", "_to_lds", "_from_lds"}) || says({"lds"});
  }

  /// Only chips that spell their accesses so keep the stack in a buffer.
  bool may_use_stack_buffer() const {
    return starts({"buffer_"}) && has({"dword", "short", "byte"});
  }

  llvm::StringRef text;
  llvm::StringRef name;
  llvm::SmallVector<llvm::StringRef, 8> operands; ///< the parts of a list count one each
  llvm::StringRef modifiers;
};

/// The stack pointer and the frame pointer of ROCm's calling convention.
constexpr bool is_frame_register(Register r) {
  return r == first_scalar + 32 || r == first_scalar + 33;
}

/// What the disassembler puts after a far branch, before the offset that it goes to.
constexpr llvm::StringLiteral far_target_key = "to:";

/// Fills in `defs` and `uses` of an operation whose kind is known.
void add_amd_operands(const AmdText &instruction, int wave_size, Operation &op);

} // namespace spillway
