// Vector registers as the IR would take them in the order that it stands in. The code generator
// reorders and folds, so this only guides the passes: what counts is read from the binary.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

namespace spillway {

/// Points are numbered by the instruction that follows them.
struct Range {
  int begin;
  int end;
};

/// In order, and apart.
using Ranges = std::vector<Range>;

Ranges united(Ranges a, const Ranges &b);
Ranges without(const Ranges &from, const Ranges &removed);
bool overlap(const Ranges &a, const Ranges &b);

/// The instruction before which a use reads: for a phi, the end of the block that it comes from.
llvm::Instruction *reader_of(const llvm::Use &use);

class PressureModel {
public:
  explicit PressureModel(llvm::Function &function);

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  /// All that can be reached, with the blocks of each loop together.
  std::vector<llvm::Instruction *> order;
  std::vector<int> pressure; ///< by point

  /// 0 for a value in scalar registers, and for a condition.
  int registers_of(const llvm::Value *value) const;
  /// Exact, unlike the pressure: slots are shared on the strength of it.
  const Ranges &live(const llvm::Value *value) const;
  int point_of(const llvm::Instruction *instruction) const {
    return points_.lookup_or(instruction, -1);
  }
  Range extent_of(const llvm::Loop &loop) const;
  double frequency_of(const llvm::Instruction &instruction) const;
  int peak() const;
  void add(const Ranges &ranges, int registers);
  /// Keeps a value live over more points.
  void extend(const llvm::Value *value, const Ranges &ranges);

private:
  void lay_out(const std::vector<llvm::BasicBlock *> &blocks, const llvm::Loop *loop);
  void find_vectors(llvm::Function &function);
  Ranges find_ranges(const llvm::Instruction &value) const;

  llvm::DenseMap<const llvm::Instruction *, int> points_;
  llvm::DenseSet<const llvm::Value *> vectors_;
  llvm::DenseMap<const llvm::Value *, Ranges> live_;
  llvm::DenseMap<const llvm::Loop *, Range> extents_;
};

} // namespace spillway
