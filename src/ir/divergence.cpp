// After Coutinho et al., "Divergence Analysis and Optimizations" (2011), but erring the other way:
// an optimiser must assume that what it cannot follow diverges, and a finding must not.
#include "ir/flat_kernel.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace spillway {
namespace {

using namespace llvm;

/// The size of a block is at 12 in the implicit arguments, and at 4 in the dispatch packet.
std::optional<Builtin> block_size_read_by(const LoadInst &load) {
  if (load.getPointerAddressSpace() != constant_space || !load.getType()->isIntegerTy(16))
    return std::nullopt;
  const Value *pointer = load.getPointerOperand();
  // OpenCL's last block may be smaller, so its size is chosen from two places. The first is the
  // full one.
  int64_t chosen = 0;
  if (const auto *step = dyn_cast<GetElementPtrInst>(pointer);
      step != nullptr && step->getNumIndices() == 1)
    if (const auto *choice = dyn_cast<SelectInst>(step->getOperand(1));
        choice != nullptr && isa<ConstantInt>(choice->getTrueValue())) {
      chosen = cast<ConstantInt>(choice->getTrueValue())->getSExtValue();
      pointer = step->getPointerOperand();
    }
  APInt offset(64, 0);
  const auto *base = dyn_cast<CallInst>(
      pointer->stripAndAccumulateConstantOffsets(load.getDataLayout(), offset, true));
  if (base == nullptr || base->getCalledFunction() == nullptr) return std::nullopt;
  const StringRef name = base->getCalledFunction()->getName();
  const int64_t place = offset.getSExtValue() + chosen -
                        (name == "llvm.amdgcn.implicitarg.ptr" ? 12
                         : name == "llvm.amdgcn.dispatch.ptr"  ? 4
                                                               : 1000);
  if (place != 0 && place != 2 && place != 4) return std::nullopt;
  return Builtin{Builtin::block_size, static_cast<int>(place / 2)};
}

std::vector<const BasicBlock *> blocks_before(const BasicBlock *rejoin, const BasicBlock &from) {
  std::vector<const BasicBlock *> region;
  DenseSet<const BasicBlock *> seen{rejoin};
  const auto add_successors = [&](const BasicBlock *block) {
    for (const BasicBlock *next : successors(block))
      if (seen.insert(next).second) region.push_back(next);
  };
  add_successors(&from);
  for (size_t done = 0; done < region.size();) add_successors(region[done++]);
  return region;
}

/// The compiler may compute one value on both sides of a branch.
bool are_same(const Value *a, const Value *b) {
  return a == b || (isa<BinaryOperator, CastInst>(a) && isa<llvm::Instruction>(b) &&
                    cast<llvm::Instruction>(a)->isIdenticalTo(cast<llvm::Instruction>(b)));
}

/// Paths that do not come from the branch may end in the same block, and say nothing about it.
bool tells_sides_apart(const PHINode &phi, const Divergence::Branch &branch) {
  std::vector<const Value *> values;
  for (const auto [value, from] : zip(phi.incoming_values(), phi.blocks()))
    if (!isa<UndefValue>(value) && value != &phi &&
        (from == branch.instruction->getParent() || is_contained(branch.region, from)))
      values.push_back(value);
  return any_of(values, [&](const Value *value) { return !are_same(value, values[0]); });
}

/// How often each term counts in a sum, so that `first` cancels in `first + n - first`.
void count_terms(const Value *sum, int sign, int depth, DenseMap<const Value *, int> &counts) {
  const auto *step = dyn_cast<BinaryOperator>(sum);
  const bool subtracts = step != nullptr && step->getOpcode() == llvm::Instruction::Sub;
  if (depth == 0 || step == nullptr ||
      (!subtracts && step->getOpcode() != llvm::Instruction::Add)) {
    counts[sum] += sign;
    return;
  }
  count_terms(step->getOperand(0), sign, depth - 1, counts);
  count_terms(step->getOperand(1), subtracts ? -sign : sign, depth - 1, counts);
}

} // namespace

std::optional<Builtin> builtin_of(const llvm::Instruction &instruction) {
  if (const auto *load = dyn_cast<LoadInst>(&instruction)) return block_size_read_by(*load);
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr) return std::nullopt;
  const llvm::Function *callee = call->getCalledFunction();
  if (callee == nullptr) return Builtin{};
  const StringRef name = callee->getName();
  const bool computes =
      callee->isIntrinsic() && callee->doesNotAccessMemory() && !callee->isConvergent();
  const auto kind =
      StringSwitch<Builtin::Kind>(name)
          .StartsWith("ptx.tid.", Builtin::thread_index)
          .StartsWith("llvm.amdgcn.workitem.id.", Builtin::thread_index)
          .StartsWith("ptx.ntid.", Builtin::block_size)
          .StartsWith("llvm.r600.read.tidig.", Builtin::thread_index)
          .StartsWith("llvm.r600.read.local.size.", Builtin::block_size)
          .Case("llvm.r600.group.barrier", Builtin::barrier)
          .Case("ptx.laneid", Builtin::lane_index)
          .Cases({"ptx.barrier", "llvm.amdgcn.s.barrier", "llvm.amdgcn.s.barrier.wait"},
                 Builtin::barrier)
          .Cases({"ptx.pure", "ptx.symbol", "ptx.stack", "ptx.ctaid"}, Builtin::pure)
          .StartsWith("llvm.amdgcn.mbcnt", Builtin::opaque)
          .Default(computes ? Builtin::pure : Builtin::opaque);
  return Builtin{kind, std::clamp(name.back() - 'x', 0, 2)};
}

Divergence::Divergence(llvm::Function &function, const DominatorTree &dominators,
                       const LoopInfo &loops) {
  const PostDominatorTree post_dominators(function);
  std::vector<const llvm::Instruction *> open;
  const auto taint = [&](const llvm::Instruction &instruction) {
    if (tainted_.insert(&instruction).second) open.push_back(&instruction);
  };
  const auto note_join = [&](const BasicBlock *block, const Branch &parting) {
    const BasicBlock &branch = *parting.instruction->getParent();
    // A block that one side alone leads to is no join, whatever else meets in it.
    if (block == nullptr || loops.isLoopHeader(block) || !dominators.isReachableFromEntry(block) ||
        !dominators.dominates(dominators.getNode(block)->getIDom()->getBlock(), &branch))
      return;
    joins_.insert(block);
    for (const PHINode &phi : block->phis())
      if (tells_sides_apart(phi, parting)) taint(phi);
  };
  for (const llvm::Instruction &instruction : instructions(function)) {
    const auto builtin = builtin_of(instruction);
    const auto *call = dyn_cast<CallInst>(&instruction);
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) ||
        (call != nullptr && call->getCalledOperand()->getName() == "ptx.atomic") ||
        (builtin &&
         (builtin->kind == Builtin::thread_index || builtin->kind == Builtin::lane_index)))
      taint(instruction);
  }
  // A difference waits until all else is known, since its terms may cancel.
  SetVector<const llvm::Instruction *> differences;
  const auto taint_differences = [&] {
    constexpr int deepest = 6;
    for (const llvm::Instruction *difference : differences) {
      DenseMap<const Value *, int> counts;
      count_terms(difference, 1, deepest, counts);
      if (any_of(counts, [&](const auto &term) {
            return term.second != 0 && depends_on_thread(term.first);
          }))
        taint(*difference);
    }
    return !open.empty();
  };
  while (!open.empty() || taint_differences()) {
    const llvm::Instruction &instruction = *open.back();
    open.pop_back();
    for (const User *user : instruction.users()) {
      const auto &next = *cast<llvm::Instruction>(user);
      if (next.getOpcode() == llvm::Instruction::Sub)
        differences.insert(&next);
      else if (const auto builtin = builtin_of(next); !builtin || builtin->kind == Builtin::pure)
        taint(next);
    }
    if (!instruction.isTerminator() || instruction.getNumSuccessors() < 2) continue;
    const BasicBlock &block = *instruction.getParent();
    const BasicBlock *rejoin = post_dominators.getNode(&block)->getIDom()->getBlock();
    branches.push_back({&instruction, rejoin, blocks_before(rejoin, block)});
    note_join(rejoin, branches.back());
    for (const BasicBlock *inside : branches.back().region) note_join(inside, branches.back());
  }
}

} // namespace spillway
