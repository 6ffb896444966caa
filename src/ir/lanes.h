// Works out an integer for each thread of a wave or a block, as far as the code determines it.
#pragma once

#include "ir/flat_kernel.h"

#include <llvm/IR/Operator.h>

namespace spillway {

/// In thread t the value is `values[t] + strides[t] * S + U`. S and U are the same in all threads
/// and not known, but U is a multiple of 2 to the `zero_bits`.
struct Lanes {
  static constexpr int all_bits = 64;
  using Numbers = llvm::SmallVector<int64_t, 1>; ///< one stands for all threads

  bool known = false;
  Numbers values{0};
  Numbers strides{0};
  int zero_bits = all_bits;
  const llvm::Value *stride = nullptr; ///< S, or a factor of it

  bool strided() const { return strides.size() > 1; }
  bool exact() const { return known && !strided() && zero_bits == all_bits; }
  bool uniform() const { return known && !strided() && values.size() == 1; }
  int64_t at(size_t thread) const { return values[values.size() == 1 ? 0 : thread]; }
  bool operator==(const Lanes &) const = default;
};

struct KernelShape {
  const llvm::LoopInfo &loops;
  const Divergence &divergence;
  /// Each instruction's place in reverse postorder.
  const llvm::DenseMap<const llvm::Instruction *, int> &order;
  BlockShape block;
};

class LaneEvaluator {
public:
  /// For the first `threads` of a block.
  LaneEvaluator(const KernelShape &kernel, int threads) : kernel_(kernel), threads_(threads) {}

  Lanes of(const llvm::Value *value);
  /// Takes a value as given, such as a loop's counter in one trip. Call it before `of`.
  void pin(const llvm::Value *value, Lanes lanes) { results_[value] = std::move(lanes); }

private:
  Lanes evaluate(const llvm::Instruction &instruction) const;
  Lanes operand(const llvm::Instruction &user, const llvm::Value *value) const;
  Lanes of_builtin(const Builtin &builtin) const;
  Lanes of_phi(const llvm::PHINode &phi) const;
  Lanes of_element(const llvm::Instruction &user, const llvm::GEPOperator &step) const;

  const KernelShape &kernel_;
  int threads_;
  llvm::DenseMap<const llvm::Value *, Lanes> results_;
};

} // namespace spillway
