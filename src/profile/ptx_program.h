// A kernel's PTX, and that of the functions beside it, as statements that can be run or probed.
#pragma once

#include "profile/counts.h"
#include "support/text.h"

namespace spillway {

struct PtxOperation {
  std::string label; ///< if it is one, and then it is nothing else
  std::string predicate;
  bool negated = false;
  Strings opcode;
  Strings operands;  ///< with their braces and brackets
  size_t offset = 0; ///< in the text
  bool is_inline_assembly = false;
  int step = -1;

  const std::string &name() const { return opcode.front(); }
  bool has(std::string_view part) const { return contains(opcode, part); }
  /// The parts such as `s32`, the result's first.
  Strings types() const;
  /// Of an access: what stands in its brackets, as a register or a symbol and a distance from that.
  std::pair<std::string, int64_t> address() const;
};

struct PtxVariable {
  std::string function; ///< empty at the module's level
  std::string space;
  std::string name;
  int element_bytes = 0;
  uint64_t count = 1; ///< 0 for dynamic shared memory
  int alignment = 1;
  Strings initial; ///< the first elements
};

struct PtxProgram {
  /// Throws InputError if the kernel is not there.
  PtxProgram(std::string ptx, std::string symbol);

  /// A register or a label, set apart from those of its name in other pairs of braces.
  std::string scoped(const std::string &name, size_t offset) const;

  std::string text;
  std::string kernel;
  std::map<std::string, std::vector<PtxOperation>> functions; ///< the kernel and all that it calls
  std::vector<PtxVariable> variables;
  std::vector<IrStep> steps;
  /// For each name that inner braces declare: where each pair closes, and where it opens.
  std::map<std::string, std::map<size_t, size_t>> inner_names;
};

/// The items of `{a, b}` or `(a, b)`; anything else is its own one item.
Strings items_of(std::string_view operand);
/// Of `u32`, `f16x2` and their like; 0 for a word that is no type.
int bits_of_type(std::string_view type);
/// An integer or a float, as the bits of a type of this width. Nothing for a register or a symbol.
std::optional<uint64_t> parse_ptx_literal(std::string_view text, int bits);

} // namespace spillway
