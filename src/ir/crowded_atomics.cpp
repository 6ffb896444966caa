#include "ir/crowded_atomics.h"

#include "ir/active_lanes.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>

namespace spillway {
namespace {

using namespace llvm;
using Masks = DenseMap<const BasicBlock *, std::optional<LaneMask>>;

struct Update {
  const llvm::Instruction *instruction;
  const Value *address;
  bool compares;
};

/// An exchange, or a swap from a fixed value, is a lock or a flag: nothing that could be combined.
std::optional<Update> as_update(const llvm::Instruction &instruction) {
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
      update != nullptr && update->getOperation() != AtomicRMWInst::Xchg)
    return Update{update, update->getPointerOperand(), false};
  if (const auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction);
      swap != nullptr && !isa<Constant>(swap->getCompareOperand()))
    return Update{swap, swap->getPointerOperand(), true};
  const auto *call = dyn_cast<CallInst>(&instruction);
  if (call == nullptr || call->getCalledOperand()->getName() != "ptx.atomic" || call->arg_empty() ||
      (call->arg_size() > 1 && isa<Constant>(call->getArgOperand(1))))
    return std::nullopt;
  return Update{call, call->getArgOperand(0), call->arg_size() > 1};
}

std::optional<LaneMask> lanes_along(const BasicBlock &from, const BasicBlock &to,
                                    LaneEvaluator &wave) {
  const llvm::Instruction &jump = *from.getTerminator();
  if (jump.getNumSuccessors() == 1 ||
      wave.of(jump.getOperand(0)) == Lanes{.known = true, .zero_bits = 0})
    return ~LaneMask{0};
  const auto *branch = dyn_cast<BranchInst>(&jump);
  if (branch == nullptr) return std::nullopt;
  return lanes_where(wave, branch->getCondition(), branch->getSuccessor(0) == &to,
                     OnData::not_known);
}

/// The lanes that come to each block, in the first trip of any loop around it.
Masks arrivals(llvm::Function &function, const DominatorTree &dominators, LaneEvaluator &wave) {
  const PostDominatorTree post_dominators(function);
  Masks masks;
  for (const BasicBlock *block : ReversePostOrderTraversal<const llvm::Function *>(&function)) {
    const DomTreeNode *above = dominators.getNode(block)->getIDom();
    std::optional<LaneMask> mask = 0;
    if (above == nullptr) {
      mask = ~LaneMask{0};
    } else if (post_dominators.dominates(block, above->getBlock())) {
      mask = masks.lookup(above->getBlock());
    } else {
      for (const BasicBlock *from : predecessors(block)) {
        if (!masks.contains(from) || !mask) continue;
        const auto along = masks[from] ? lanes_along(*from, *block, wave) : std::nullopt;
        mask = along ? std::optional(*mask | (*masks[from] & *along)) : std::nullopt;
      }
    }
    masks[block] = mask;
  }
  return masks;
}

} // namespace

std::vector<CrowdedAtomic> find_crowded_atomics(const FlatKernel &kernel, const KernelShape &shape,
                                                const DominatorTree &dominators) {
  const int threads = std::min<int64_t>(shape.block.wave_size, volume(shape.block.size));
  LaneEvaluator wave(shape, threads);
  std::optional<Masks> masks;
  std::vector<CrowdedAtomic> found;
  for (const llvm::Instruction &instruction : instructions(*kernel.function)) {
    const auto update = as_update(instruction);
    const Lanes address = update ? wave.of(update->address) : Lanes{};
    if (!address.known) continue;
    if (!masks) masks = arrivals(*kernel.function, dominators, wave);
    const LaneMask active = masks->lookup(instruction.getParent()).value_or(0);
    std::map<std::pair<int64_t, int64_t>, int> crowds;
    int most = 0;
    for (int t = 0; t < threads; ++t)
      if ((active >> t & 1) != 0)
        most =
            std::max(most, ++crowds[{address.at(t), address.strided() ? address.strides[t] : 0}]);
    if (most > 1) found.push_back({kernel.site_of(instruction), most, update->compares});
  }
  return found;
}

} // namespace spillway
