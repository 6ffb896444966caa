// Which values and branches may differ between the threads of a group.
#pragma once

#include "cpu/thread_code.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>

namespace spillway::cpu {

using Blocks = llvm::SmallSetVector<llvm::BasicBlock *, 16>;

/// All that can be reached after `start` without entering a block for which `stops` holds.
Blocks blocks_after(llvm::BasicBlock *start, llvm::function_ref<bool(llvm::BasicBlock *)> stops);

/// Threads may part at the end of `start`, and all meet again at `join`.
struct Parting {
  llvm::BasicBlock *start = nullptr;
  llvm::BasicBlock *join = nullptr;
  Blocks between;
};

class Divergence {
public:
  /// `exact` is for telling the user. `closed` is for splitting: each parting is widened until it
  /// can be entered through its start alone, and each variable has an address that differs by
  /// thread.
  enum Shape { exact, closed };
  /// `end` is what `normalise` returned.
  Divergence(llvm::Function &code, llvm::BasicBlock *end, Shape shape);

  bool varies(const llvm::Value *value) const { return varying_.contains(value); }
  /// Whether it would vary even if all threads took one path.
  bool varies_by_data(const llvm::Value *value) const { return by_data_.contains(value); }
  /// Whether some threads may run the block while others do not.
  bool is_parted(const llvm::BasicBlock *block) const { return parted_.contains(block); }
  llvm::CallInst *parted_barrier() const;

  /// None lies inside another, if they are closed.
  std::vector<Parting> partings;

private:
  void mark(llvm::Instruction *value);
  void spread();
  void add_parting(llvm::BasicBlock *start);
  bool widen(Parting &parting) const;
  llvm::BasicBlock *after(llvm::BasicBlock *block) const;

  llvm::Function &code_;
  llvm::BasicBlock *end_;
  Shape shape_;
  llvm::DominatorTree dominators_;
  llvm::PostDominatorTree post_dominators_;
  llvm::DenseSet<const llvm::Value *> varying_, by_data_;
  llvm::DenseSet<const llvm::BasicBlock *> parted_;
  std::vector<llvm::Instruction *> to_spread_;
  std::vector<llvm::BasicBlock *> branches_;
};

} // namespace spillway::cpu
