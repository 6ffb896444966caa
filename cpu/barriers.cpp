#include "cpu/barriers.h"

#include "cpu/divergence.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace spillway::cpu {
namespace {

using namespace llvm;

bool starts_with_barrier(const BasicBlock *block) { return is_barrier(block->front()); }

bool has_effects(const BasicBlock *block) {
  return any_of(*block, [](const Instruction &one) { return one.mayWriteToMemory(); });
}

Blocks blocks_from(BasicBlock *start) {
  Blocks all = blocks_after(start, [](BasicBlock *) { return false; });
  all.insert(start);
  return all;
}

/// If `next` leads out with no more barriers, and does none of the work that follows those
/// barriers.
bool is_return(BasicBlock *branch, BasicBlock *next) {
  const Blocks way_out = blocks_from(next);
  if (any_of(way_out, starts_with_barrier)) return false;
  bool others_wait = false;
  for (BasicBlock *barrier : blocks_after(branch, [](BasicBlock *) { return false; })) {
    if (!starts_with_barrier(barrier)) continue;
    others_wait = true;
    for (BasicBlock *later : blocks_after(barrier, [&](BasicBlock *one) { return one == branch; }))
      if (way_out.contains(later) && has_effects(later)) return false;
  }
  return others_wait;
}

/// Sends the threads that would return along with the others. False if none would.
bool cut_a_return(Function &code, const Divergence &divergence, BarrierFacts &facts) {
  std::vector<BasicBlock *> branches;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&code))
    if (block->getTerminator()->getNumSuccessors() > 1 &&
        (divergence.is_parted(block) || divergence.varies(block->getTerminator())))
      branches.push_back(block);
  // A loop's own test may vary only because of a return in it.
  std::ranges::stable_partition(branches, [&](BasicBlock *block) {
    return divergence.varies_by_data(block->getTerminator());
  });
  for (BasicBlock *branch : branches)
    for (BasicBlock *next : successors(branch)) {
      if (!is_return(branch, next)) continue;
      facts.writes_while_returning |= any_of(blocks_from(next), has_effects);
      BasicBlock *stay = *find_if(successors(branch), [](BasicBlock *other) {
        return any_of(blocks_from(other), starts_with_barrier);
      });
      for (unsigned i = 0; i < branch->getTerminator()->getNumSuccessors(); ++i) {
        if (branch->getTerminator()->getSuccessor(i) != next) continue;
        next->removePredecessor(branch, true);
        for (PHINode &phi : stay->phis())
          phi.addIncoming(phi.getIncomingValueForBlock(branch), branch);
        branch->getTerminator()->setSuccessor(i, stay);
      }
      ConstantFoldTerminator(branch);
      return true;
    }
  return false;
}

} // namespace

BarrierFacts study_barriers(Function &code, bool has_returns) {
  BarrierFacts facts;
  if (calls_of(code, barrier_function).empty()) return facts;
  ValueToValueMapTy map;
  Function &copy = *CloneFunction(&code, map);
  const scope_exit erase([&] { copy.eraseFromParent(); });
  BasicBlock *end = normalise(copy);
  for (;;) {
    const Divergence divergence(copy, end, Divergence::exact);
    const CallInst *barrier = divergence.parted_barrier();
    if (barrier == nullptr) return facts;
    facts.returns_early = true;
    if (!has_returns || !cut_a_return(copy, divergence, facts)) {
      const Parting &parting = *find_if(divergence.partings, [&](const Parting &one) {
        return one.between.contains(const_cast<BasicBlock *>(barrier->getParent()));
      });
      facts.divergent = {barrier->getDebugLoc(), parting.start->getTerminator()->getDebugLoc()};
      return facts;
    }
    removeUnreachableBlocks(copy);
    end = BasicBlock::Create(copy.getContext(), "", &copy);
    for (ReturnInst *old : all_of_kind<ReturnInst>(copy)) {
      BranchInst::Create(end, old->getParent());
      old->eraseFromParent();
    }
    ReturnInst::Create(copy.getContext(), end);
  }
}

} // namespace spillway::cpu
