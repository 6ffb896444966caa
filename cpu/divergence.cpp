#include "cpu/divergence.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace spillway::cpu {

using namespace llvm;

namespace {

AllocaInst *variable_written_by(Instruction &one) {
  Value *place = isa<StoreInst>(one)      ? one.getOperand(1)
                 : isa<MemIntrinsic>(one) ? one.getOperand(0)
                                          : nullptr;
  return place != nullptr ? dyn_cast<AllocaInst>(getUnderlyingObject(place, 0)) : nullptr;
}

/// Then each write to a variable can be seen to be one.
bool is_only_indexed(const Value &address) {
  return all_of(address.users(), [&](const User *user) {
    return isa<LoadInst, MemIntrinsic>(user) ||
           (isa<StoreInst>(user) && user->getOperand(0) != &address) ||
           (isa<GetElementPtrInst>(user) && is_only_indexed(*user));
  });
}

} // namespace

Blocks blocks_after(BasicBlock *start, function_ref<bool(BasicBlock *)> stops) {
  Blocks reached;
  for (size_t i = 0; i <= reached.size(); ++i)
    for (BasicBlock *next : successors(i == 0 ? start : reached[i - 1]))
      if (!stops(next)) reached.insert(next);
  return reached;
}

Divergence::Divergence(Function &code, BasicBlock *end, Shape shape)
    : code_(code), end_(end), shape_(shape), dominators_(code), post_dominators_(code) {
  for (Instruction &one : instructions(code))
    if (is_call_of(one, local_function) || one.isVolatile() ||
        (isa<AllocaInst>(one) && (shape == closed || !is_only_indexed(one))) ||
        (one.isAtomic() && !isa<FenceInst>(one)))
      mark(&one);
  spread();
  by_data_ = varying_;
  for (size_t done = 0; done < branches_.size();) { // each may add more
    if (BasicBlock *branch = branches_[done++]; !is_parted(branch)) add_parting(branch);
    spread();
  }
}

void Divergence::mark(Instruction *value) {
  if (!varying_.insert(value).second) return;
  to_spread_.push_back(value);
  if (AllocaInst *variable = variable_written_by(*value)) mark(variable);
  if (value->isTerminator()) branches_.push_back(value->getParent());
}

void Divergence::spread() {
  while (!to_spread_.empty()) {
    Instruction *value = to_spread_.back();
    to_spread_.pop_back();
    for (User *user : value->users()) mark(cast<Instruction>(user));
  }
}

/// Where all paths from a block meet. Those of an endless loop meet nowhere before the end.
BasicBlock *Divergence::after(BasicBlock *block) const {
  BasicBlock *join = post_dominators_.getNode(block)->getIDom()->getBlock();
  return join != nullptr ? join : end_;
}

bool Divergence::widen(Parting &parting) const {
  BasicBlock *start = parting.start;
  for (BasicBlock *block : parting.between)
    start = dominators_.findNearestCommonDominator(
        start, dominators_.getNode(block)->getIDom()->getBlock());
  BasicBlock *join = parting.join;
  while (join != end_ && !post_dominators_.properlyDominates(join, start)) join = after(join);
  // A block that is entered from beyond the join is in a loop with it.
  const auto is_entered = [&](BasicBlock *block) {
    return any_of(predecessors(block), [&](BasicBlock *from) {
      return from != start && !parting.between.contains(from);
    });
  };
  if (start == parting.start && join == parting.join) {
    if (join == end_ || none_of(parting.between, is_entered)) return false;
    join = after(join);
  }
  parting = {start, join, blocks_after(start, [&](BasicBlock *block) { return block == join; })};
  return true;
}

void Divergence::add_parting(BasicBlock *start) {
  BasicBlock *join = after(start);
  Parting parting{start, join,
                  blocks_after(start, [&](BasicBlock *block) { return block == join; })};
  while (shape_ == closed && widen(parting));
  for (BasicBlock *block : parting.between) {
    parted_.insert(block);
    for (Instruction &one : *block)
      if (isa<PHINode>(one) || variable_written_by(one) != nullptr) mark(&one);
  }
  for (PHINode &phi : parting.join->phis()) {
    SmallPtrSet<Value *, 4> values;
    for (BasicBlock *from : phi.blocks())
      if (from == parting.start || parting.between.contains(from))
        values.insert(phi.getIncomingValueForBlock(from));
    if (values.size() > 1) mark(&phi);
  }
  if (shape_ == closed)
    std::erase_if(partings, [&](const Parting &inner) {
      return inner.start == parting.start || is_parted(inner.start);
    });
  partings.push_back(std::move(parting));
}

CallInst *Divergence::parted_barrier() const {
  for (CallInst *barrier : calls_of(code_, barrier_function))
    if (is_parted(barrier->getParent())) return barrier;
  return nullptr;
}

} // namespace spillway::cpu
