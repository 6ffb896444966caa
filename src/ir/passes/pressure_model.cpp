#include "ir/passes/pressure_model.h"

#include "ir/flat_kernel.h"
#include "support/text.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>

#include <cmath>

namespace spillway {
namespace {

using namespace llvm;

/// Whether it lands in a vector register even if its operands are scalar.
bool starts_a_vector(const llvm::Instruction &instruction) {
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return load->getPointerAddressSpace() != constant_space &&
           !load->hasMetadata(LLVMContext::MD_invariant_load);
  const auto builtin = builtin_of(instruction);
  if (builtin && builtin->kind != Builtin::pure) return builtin->kind != Builtin::block_size;
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) ||
         (instruction.getType()->isFPOrFPVectorTy() &&
          !isa<PHINode, BitCastInst, ExtractElementInst, InsertElementInst, ShuffleVectorInst>(
              instruction));
}

bool reads_one_lane(const llvm::Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call != nullptr && call->getIntrinsicID() == Intrinsic::amdgcn_readfirstlane;
}

} // namespace

Ranges united(Ranges a, const Ranges &b) {
  append(a, b);
  std::ranges::sort(a, {}, &Range::begin);
  Ranges all;
  for (const Range &range : a)
    if (!all.empty() && range.begin <= all.back().end)
      all.back().end = std::max(all.back().end, range.end);
    else if (range.begin < range.end)
      all.push_back(range);
  return all;
}

Ranges without(const Ranges &from, const Ranges &removed) {
  Ranges rest;
  auto cut = removed.begin();
  for (Range range : from) {
    while (cut != removed.end() && cut->end <= range.begin) ++cut;
    for (auto next = cut; next != removed.end() && next->begin < range.end; ++next) {
      if (range.begin < next->begin) rest.push_back({range.begin, next->begin});
      range.begin = next->end;
    }
    if (range.begin < range.end) rest.push_back(range);
  }
  return rest;
}

bool overlap(const Ranges &a, const Ranges &b) {
  return std::ranges::any_of(a, [&](const Range &range) {
    const auto next = std::ranges::upper_bound(b, range.begin, {}, &Range::end);
    return next != b.end() && next->begin < range.end;
  });
}

llvm::Instruction *reader_of(const llvm::Use &use) {
  auto *user = cast<llvm::Instruction>(use.getUser());
  auto *phi = dyn_cast<PHINode>(user);
  return phi != nullptr ? phi->getIncomingBlock(use)->getTerminator() : user;
}

PressureModel::PressureModel(llvm::Function &function) : dominators(function), loops(dominators) {
  const ReversePostOrderTraversal<llvm::Function *> blocks(&function);
  lay_out({blocks.begin(), blocks.end()}, nullptr);
  find_vectors(function);
  pressure.resize(order.size() + 1);
  for (const llvm::Instruction *value : order)
    if (const int registers = registers_of(value); registers > 0)
      add(live_[value] = find_ranges(*value), registers);
}

void PressureModel::lay_out(const std::vector<BasicBlock *> &blocks, const llvm::Loop *loop) {
  const int begin = static_cast<int>(order.size());
  for (BasicBlock *block : blocks) {
    const llvm::Loop *home = loops.getLoopFor(block);
    if (home == loop) {
      for (llvm::Instruction &instruction : *block) {
        points_[&instruction] = static_cast<int>(order.size());
        order.push_back(&instruction);
      }
    } else if (home != nullptr && home->getHeader() == block && home->getParentLoop() == loop) {
      lay_out(blocks, home);
    }
  }
  if (loop != nullptr) extents_[loop] = {begin, static_cast<int>(order.size())};
}

void PressureModel::find_vectors(llvm::Function &function) {
  const Divergence divergence(function, dominators, loops);
  std::vector<const llvm::Instruction *> open;
  const auto mark = [&](const llvm::Instruction *value) {
    if (!reads_one_lane(*value) && vectors_.insert(value).second) open.push_back(value);
  };
  for (const llvm::Instruction *value : order)
    if (starts_a_vector(*value) || divergence.depends_on_thread(value)) mark(value);
  while (!open.empty()) {
    const llvm::Instruction *value = open.back();
    open.pop_back();
    for (const User *user : value->users()) mark(cast<llvm::Instruction>(user));
  }
}

int PressureModel::registers_of(const llvm::Value *value) const {
  Type *type = value->getType();
  if (!vectors_.contains(value) || !type->isSized() || type->isIntOrIntVectorTy(1)) return 0;
  return static_cast<int>(
      (cast<llvm::Instruction>(value)->getDataLayout().getTypeSizeInBits(type) + 31) / 32);
}

/// Walks back from each use to the definition.
Ranges PressureModel::find_ranges(const llvm::Instruction &value) const {
  Ranges ranges;
  SmallPtrSet<const BasicBlock *, 8> entered;
  SmallVector<const llvm::Instruction *> open;
  for (const llvm::Use &use : value.uses()) open.push_back(reader_of(use));
  while (!open.empty()) {
    const llvm::Instruction *reader = open.pop_back_val();
    const BasicBlock *block = reader->getParent();
    if (point_of(reader) < 0) continue;
    const bool home = block == value.getParent();
    ranges.push_back(
        {home ? point_of(&value) + 1 : point_of(&block->front()), point_of(reader) + 1});
    if (home || !entered.insert(block).second) continue;
    for (const BasicBlock *before : predecessors(block)) open.push_back(before->getTerminator());
  }
  return united(std::move(ranges), {});
}

const Ranges &PressureModel::live(const llvm::Value *value) const {
  static const Ranges none;
  const auto found = live_.find(value);
  return found == live_.end() ? none : found->second;
}

Range PressureModel::extent_of(const llvm::Loop &loop) const { return extents_.at(&loop); }

double PressureModel::frequency_of(const llvm::Instruction &instruction) const {
  constexpr double trips = 8;
  return std::pow(trips, loops.getLoopDepth(instruction.getParent()));
}

int PressureModel::peak() const { return std::ranges::max(pressure); }

void PressureModel::add(const Ranges &ranges, int registers) {
  for (const Range &range : ranges)
    for (int point = range.begin; point < range.end; ++point) pressure[point] += registers;
}

void PressureModel::extend(const llvm::Value *value, const Ranges &ranges) {
  add(without(ranges, live(value)), registers_of(value));
  live_[value] = united(live(value), ranges);
}

} // namespace spillway
