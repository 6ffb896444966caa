// What the registers hold. A value is a web: the writes of a register that reach a common read.
#pragma once

#include "analysis/liveness.h"

#include <span>

namespace spillway {

struct Value {
  struct Read {
    int instruction;
    Role role;
  };
  Register reg = 0;
  bool at_entry = false;            ///< it is there when its function starts
  llvm::SmallVector<int, 2> writes; ///< instructions, in order
  llvm::SmallVector<Read, 2> reads;
};

class Values {
public:
  Values(const Code &code, const Liveness &liveness);

  const Value &operator[](int value) const { return values_[value]; }
  int size() const { return static_cast<int>(values_.size()); }

  /// One for each of the operation's `defs` or `uses`; -1 for a register that was never written.
  std::span<const int> written_by(int instruction) const;
  std::span<const int> read_by(int instruction) const;

  /// One for each register that counts towards the instruction's pressure.
  std::vector<int> held_at(int instruction) const;

private:
  const Code &code_;
  const Liveness &liveness_;
  std::vector<Value> values_;
  std::vector<int> operands_;      ///< of each instruction, its uses and then its definitions
  std::vector<int> first_operand_; ///< by instruction
  std::vector<std::vector<std::pair<Register, int>>> entering_; ///< by block
};

} // namespace spillway
