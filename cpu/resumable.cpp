// The part of barriers.h that rewrites the code.
#include "cpu/barriers.h"
#include "cpu/divergence.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace spillway::cpu {
namespace {

using namespace llvm;

constexpr int returned = std::numeric_limits<int>::max();

/// Indices and parameters need not be saved at a barrier if they are worked out before all else.
void hoist_timeless_values(Function &code) {
  BasicBlock &entry = code.getEntryBlock();
  entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
  const auto is_known = [&](const Value *operand) {
    const auto *made = dyn_cast<Instruction>(operand);
    return made == nullptr || made->getParent() == &entry;
  };
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&code))
    for (Instruction &one : make_early_inc_range(*block)) {
      const auto *load = dyn_cast<LoadInst>(&one);
      const bool is_timeless =
          isSafeToSpeculativelyExecute(&one) &&
          (load == nullptr ? !one.mayReadOrWriteMemory()
                           : isa<Argument>(getUnderlyingObject(load->getPointerOperand())));
      if (block == &entry || !is_timeless || !all_of(one.operands(), is_known)) continue;
      one.dropUBImplyingAttrsAndMetadata();
      one.moveBefore(entry.getTerminator()->getIterator());
    }
}

class Dispatcher {
public:
  explicit Dispatcher(Function &code) : code_(code), builder_(code.getContext()) {}

  void run() {
    end_ = normalise(code_);
    hoist_timeless_values(code_);
    BasicBlock &entry = code_.getEntryBlock();
    demote_crossing_values(code_, &entry);
    for (AllocaInst *variable : all_of_kind<AllocaInst>(code_))
      if (isAllocaPromotable(variable)) saved_.push_back(variable);
    starts_.push_back(entry.getSingleSuccessor());
    for (CallInst *call : calls_of(code_, barrier_function)) {
      starts_.push_back(call->getParent());
      barrier_ = call->getCalledFunction();
      call->eraseFromParent();
    }
    add_loop(entry);
    removeUnreachableBlocks(code_);
    DominatorTree dominators(code_);
    PromoteMemToReg(working_, dominators);
    drop_what_is_never_resumed();
  }

private:
  BasicBlock *new_block() { return BasicBlock::Create(code_.getContext(), "", &code_); }

  AllocaInst *new_variable(Type *type) {
    return IRBuilder<>(&code_.getEntryBlock().front()).CreateAlloca(type);
  }

  void add_loop(BasicBlock &entry) {
    Type *number = builder_.getInt32Ty();
    auto *lowest = new GlobalVariable(
        *code_.getParent(), number, false, GlobalValue::InternalLinkage, UndefValue::get(number),
        "lowest_barrier", nullptr, GlobalValue::NotThreadLocal, shared_space);
    state_ = new_variable(number);
    BasicBlock *head = new_block();
    BasicBlock *tail = new_block();
    entry.getTerminator()->setSuccessor(0, head);

    builder_.SetInsertPoint(head);
    PHINode *current = builder_.CreatePHI(number, 2);
    builder_.CreateStore(builder_.getInt32(returned), lowest);
    builder_.CreateCall(barrier_);
    SwitchInst *choice = builder_.CreateSwitch(current, add_stretch(0, tail));
    for (size_t i = 1; i < starts_.size(); ++i)
      choice->addCase(builder_.getInt32(i), add_stretch(i, tail));

    builder_.SetInsertPoint(tail);
    builder_.CreateAtomicRMW(AtomicRMWInst::Min, lowest, builder_.CreateLoad(number, state_), {},
                             AtomicOrdering::Monotonic);
    builder_.CreateCall(barrier_);
    Value *next = builder_.CreateLoad(number, lowest);
    builder_.CreateCall(barrier_);
    builder_.CreateCondBr(builder_.CreateICmpEQ(next, builder_.getInt32(returned)), end_, head);
    current->addIncoming(builder_.getInt32(0), &entry);
    current->addIncoming(next, tail);
  }

  /// A copy of the code from one barrier to the next, for the threads that stand at that barrier.
  BasicBlock *add_stretch(int number, BasicBlock *tail) {
    const auto is_stop = [&](BasicBlock *block) {
      return block == end_ || is_contained(starts_, block);
    };
    Blocks blocks = blocks_after(starts_[number], is_stop);
    blocks.insert(starts_[number]);
    BasicBlock *guard = new_block();
    BasicBlock *resume = new_block();
    BasicBlock *suspend = new_block();
    BasicBlock *join = new_block();
    BranchInst::Create(tail, join);
    IRBuilder<> at(guard);
    at.CreateCondBr(
        number == 0 ? at.getTrue()
                    : at.CreateICmpEQ(at.CreateLoad(at.getInt32Ty(), state_), at.getInt32(number)),
        resume, join);

    ValueToValueMapTy map;
    use_working_copies(blocks, *resume, *suspend, map);
    BranchInst::Create(join, suspend);
    SmallVector<BasicBlock *> copies;
    for (BasicBlock *block : blocks) {
      copies.push_back(CloneBasicBlock(block, map, "", &code_));
      if (!is_stop(block)) map[block] = copies.back();
    }
    BranchInst::Create(copies.back(), resume);
    for (BasicBlock *block : blocks)
      for (BasicBlock *stop : make_filter_range(successors(block), is_stop)) {
        if (map.count(stop) != 0) continue;
        at.SetInsertPoint(new_block());
        map[stop] = at.GetInsertBlock();
        at.CreateStore(at.getInt32(stop == end_ ? returned : find(starts_, stop) - starts_.begin()),
                       state_);
        at.CreateBr(suspend);
      }
    remapInstructionsInBlocks(copies, map);
    return guard;
  }

  /// Within a stretch, each saved variable is held in a register.
  void use_working_copies(const Blocks &blocks, BasicBlock &resume, BasicBlock &suspend,
                          ValueToValueMapTy &map) {
    for (AllocaInst *variable : saved_) {
      bool is_used = false;
      bool is_written = false;
      for (User *user : variable->users())
        if (blocks.contains(cast<Instruction>(user)->getParent())) {
          is_used = true;
          is_written |= isa<StoreInst>(user);
        }
      if (!is_used) continue;
      Type *type = variable->getAllocatedType();
      map[variable] = working_.emplace_back(new_variable(type));
      IRBuilder<> at(&resume);
      at.CreateStore(at.CreateLoad(type, variable), working_.back());
      at.SetInsertPoint(&suspend);
      if (is_written) at.CreateStore(at.CreateLoad(type, working_.back()), variable);
    }
  }

  /// A variable whose loaded values only ever flow back into itself is not live at any barrier.
  void drop_what_is_never_resumed() {
    for (AllocaInst *variable : saved_) {
      SmallSetVector<User *, 16> flow;
      flow.insert_range(variable->users());
      bool is_live = false;
      for (size_t i = 0; i < flow.size() && !is_live; ++i)
        for (User *user : flow[i]->users()) {
          is_live |= !isa<PHINode>(user) && !flow.contains(user);
          flow.insert(user);
        }
      if (is_live) continue;
      for (User *user : flow) user->dropAllReferences();
      for (User *user : flow) cast<Instruction>(user)->eraseFromParent();
      variable->eraseFromParent();
    }
  }

  Function &code_;
  IRBuilder<> builder_;
  Function *barrier_ = nullptr;
  BasicBlock *end_ = nullptr;
  std::vector<BasicBlock *> starts_;
  AllocaInst *state_ = nullptr;
  std::vector<AllocaInst *> saved_, working_;
};

} // namespace

void make_barriers_uniform(Function &code) { Dispatcher(code).run(); }

} // namespace spillway::cpu
