// One statement of PTX, taken apart. The analyses, the simulator and the probes all read this.
#pragma once

#include "support/text.h"

namespace spillway {

struct PtxStatement {
  explicit PtxStatement(std::string_view text);

  const std::string &name() const { return opcode.front(); }
  /// `shared` also stands for `shared::cta`.
  bool has(std::string_view part) const;
  /// The parts such as `s32`, the result's first.
  Strings types() const;
  /// `p`, `!p`, or nothing.
  std::string guard() const { return (negated ? "!" : "") + predicate; }

  // Of an access.
  int vector_length() const { return has("v8") ? 8 : has("v4") ? 4 : has("v2") ? 2 : 1; }
  /// What stands in one of its pairs of brackets, as a register or a symbol and a distance from
  /// that.
  std::pair<std::string, int64_t> address(int which = 0) const;

  std::string label;     ///< if it is one, and then it is nothing else
  std::string predicate; ///< the register of `@%p1` or `@!%p1`
  bool negated = false;
  Strings opcode{""}; ///< split at its dots: `mad`, `lo`, `s32`; never empty
  Strings operands;   ///< with their braces and brackets
};

/// The items of `{a, b}` or `(a, b)`; anything else is its own one item.
Strings items_of(std::string_view operand);
/// Of `u32`, `f16x2` and their like; 0 for a word that is no type.
int bits_of_type(std::string_view type);
/// An integer or a float, as the bits of a type of this width. Nothing for a register or a symbol.
std::optional<uint64_t> parse_ptx_literal(std::string_view text, int bits);

} // namespace spillway
