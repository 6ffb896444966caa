// Values that take in others by an associative operation, and so can be made in any order. They
// are known by what they compute, however that is spelled.
#pragma once

#include "source/accesses/accesses.h"

namespace spillway {

struct Fold {
  enum Kind { unchanged, sum, product, minimum, maximum, bit_and, bit_or, bit_xor, flag };
  Kind kind = unchanged;
  // Of a minimum or a maximum that a comparison chooses.
  std::optional<NumberType> compared;
  bool keeps_first = true; ///< of equal values
  bool skips_nan = true;
  int64_t raised = 0; ///< what a flag is set to

  /// Taking in a value twice changes nothing.
  bool is_idempotent() const { return kind != sum && kind != product && kind != bit_xor; }
  /// Both at once. Nothing if their kinds differ.
  std::optional<Fold> with(const Fold &other) const;
  bool operator==(const Fold &) const = default;
};

/// How `value` comes from `start`, by taking in values that do not depend on that.
std::optional<Fold> fold_of(const Accesses &accesses, const Polynomial &value, SymbolId start);

/// A choice between `old` and `fresh` by comparing them, as a minimum or a maximum.
std::optional<Fold> comparison_fold(const Symbols &symbols, const Polynomial &condition,
                                    const Polynomial &old, const Polynomial &fresh,
                                    bool fresh_if_true);

/// Whether `payload` gets a new value just when `key` does, as the position of a minimum.
bool follows(const Accesses &accesses, const Carried &payload, const Carried &key);

/// The parts of `a && b && c`.
std::vector<Polynomial> conjuncts(const Symbols &symbols, const Polynomial &condition);

} // namespace spillway
