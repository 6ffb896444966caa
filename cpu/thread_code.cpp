#include "cpu/thread_code.h"

#include <llvm/Transforms/Utils/Local.h>

namespace spillway::cpu {

using namespace llvm;

BasicBlock *normalise(Function &code) {
  removeUnreachableBlocks(code);
  for (CallInst *barrier : calls_of(code, barrier_function))
    barrier->getParent()->splitBasicBlock(barrier);
  BasicBlock *end = BasicBlock::Create(code.getContext(), "end");
  for (BasicBlock &block : code)
    if (succ_empty(&block)) {
      block.getTerminator()->eraseFromParent();
      BranchInst::Create(end, &block);
    }
  end->insertInto(&code);
  ReturnInst::Create(code.getContext(), end);
  return end;
}

void demote_crossing_values(Function &code, const BasicBlock *kept) {
  for (Instruction *value : all_of_kind<Instruction>(code))
    if (value->getParent() != kept && !isa<AllocaInst>(value) &&
        any_of(value->users(), [&](const User *user) {
          return cast<Instruction>(user)->getParent() != value->getParent() || isa<PHINode>(user);
        }))
      DemoteRegToStack(*value);
  for (PHINode *phi : all_of_kind<PHINode>(code)) DemotePHIToStack(phi);
}

} // namespace spillway::cpu
