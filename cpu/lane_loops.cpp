#include "cpu/lane_loops.h"

#include "cpu/barriers.h"
#include "cpu/divergence.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include <deque>

namespace spillway::cpu {
namespace {

using namespace llvm;

constexpr int most_recomputed = 32;
constexpr Align line_alignment = Align::Constant<64>();

/// A stretch of code with one way in and one way out, and no barrier: the body of one loop.
struct Piece {
  std::vector<BasicBlock *> blocks; ///< the first and the last are run by every thread
  bool varies = false;
  SmallVector<Value *, 3> local;
  Value *lane = nullptr;
};

/// Gives each parting a join of its own, so that its piece can go on through it.
void separate_joins(const Divergence &divergence) {
  for (const Parting &parting : divergence.partings) {
    Blocks own;
    for (BasicBlock *from : predecessors(parting.join))
      if (from == parting.start || parting.between.contains(from)) own.insert(from);
    if (!own.empty()) SplitBlockPredecessors(parting.join, own.getArrayRef(), "");
  }
}

class Splitter {
public:
  Splitter(Function &code, BasicBlock *end, const GroupShape &shape)
      : code_(code), shape_(shape), divergence_(code, end, Divergence::closed) {}

  void run() {
    find_pieces();
    for (Piece &piece : pieces_) save_merging_values(piece);
    for (Instruction *value : all_of_kind<Instruction>(code_))
      if (varies(value) && !isa<AllocaInst>(value)) carry_to_other_pieces(*value);
    for (Instruction &one : instructions(code_))
      if (Piece *piece = piece_of_.lookup(one.getParent())) piece->varies |= varies(&one);
    for (Piece &piece : pieces_)
      if (piece.varies) add_loops(piece);
    for (AllocaInst *variable : all_of_kind<AllocaInst>(code_)) give_each_thread(*variable);
    for (CallInst *call : calls_of(code_, local_function)) {
      const auto &local = piece_of_.at(call->getParent())->local;
      const uint64_t dimension = cast<ConstantInt>(call->getArgOperand(0))->getZExtValue();
      call->replaceAllUsesWith(dimension < local.size() ? local[dimension]
                                                        : Constant::getNullValue(call->getType()));
      call->eraseFromParent();
    }
    for (CallInst *barrier : calls_of(code_, barrier_function)) barrier->eraseFromParent();
  }

private:
  bool varies(const Value *value) const {
    return divergence_.varies(value) || added_.contains(value);
  }

  void find_pieces() {
    DenseMap<BasicBlock *, const Parting *> parting_at;
    for (const Parting &parting : divergence_.partings) parting_at[parting.start] = &parting;
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&code_)) {
      if (block->isEntryBlock() || piece_of_.contains(block)) continue;
      Piece &piece = pieces_.emplace_back();
      while (block != nullptr) {
        piece.blocks.push_back(block);
        const Parting *parting = parting_at.lookup(block);
        if (parting != nullptr) append_range(piece.blocks, parting->between);
        block = parting != nullptr ? parting->join : block->getSingleSuccessor();
        if (parting == nullptr && block != nullptr &&
            (block->getSinglePredecessor() == nullptr || is_barrier(block->front())))
          break;
      }
      for (BasicBlock *member : piece.blocks) piece_of_[member] = &piece;
    }
  }

  AllocaInst *new_slot(Type *type) {
    return IRBuilder<>(&code_.getEntryBlock().front()).CreateAlloca(type);
  }

  template <typename Made> Made *varying(Made *made) {
    added_.insert(made);
    return made;
  }

  /// A phi before a piece stays outside its loop, so one that varies goes through memory.
  void save_merging_values(Piece &piece) {
    BasicBlock *first = piece.blocks.front();
    for (PHINode &phi : make_early_inc_range(first->phis())) {
      if (!varies(&phi)) continue;
      AllocaInst *slot = new_slot(phi.getType());
      for (BasicBlock *from : phi.blocks())
        varying(IRBuilder<>(from->getTerminator())
                    .CreateStore(phi.getIncomingValueForBlock(from), slot));
      phi.replaceAllUsesWith(
          varying(IRBuilder<>(first, first->getFirstNonPHIIt()).CreateLoad(phi.getType(), slot)));
      retired_.emplace_back(&phi);
      phi.dropAllReferences();
      phi.removeFromParent();
    }
  }

  bool can_recompute(const Value *value, int &budget) const {
    if (!varies(value) || isa<AllocaInst>(value) || is_call_of(*value, local_function)) return true;
    const auto &made = *cast<Instruction>(value);
    const bool is_cheap =
        isa<CastInst, GetElementPtrInst, ICmpInst, SelectInst, BinaryOperator>(made) &&
        (!made.isIntDivRem() || isa<Constant>(made.getOperand(1)));
    --budget;
    return is_cheap && budget > 0 && all_of(made.operands(), [&](const Value *operand) {
             return can_recompute(operand, budget);
           });
  }

  Value *recompute(Value *value, Instruction *before) {
    if (!varies(value) || isa<AllocaInst>(value)) return value;
    Instruction *copy = varying(cast<Instruction>(value)->clone());
    copy->insertBefore(before->getIterator());
    for (Use &operand : copy->operands()) operand.set(recompute(operand, copy));
    return copy;
  }

  static Instruction *place_of(const Use &use) {
    const auto *phi = dyn_cast<PHINode>(use.getUser());
    return phi != nullptr ? phi->getIncomingBlock(use)->getTerminator()
                          : cast<Instruction>(use.getUser());
  }

  /// A phi must get one value from one block, however many edges join them.
  static void set(Use &use, Value *value) {
    if (auto *phi = dyn_cast<PHINode>(use.getUser()))
      phi->setIncomingValueForBlock(phi->getIncomingBlock(use), value);
    else
      use.set(value);
  }

  void carry_to_other_pieces(Instruction &value) {
    int budget = most_recomputed;
    const bool again = can_recompute(&value, budget);
    AllocaInst *slot = nullptr;
    for (Use *use : to_vector(make_pointer_range(value.uses()))) {
      Instruction *place = place_of(*use);
      if (use->get() != &value ||
          piece_of_.at(place->getParent()) == piece_of_.at(value.getParent()))
        continue;
      if (!again && slot == nullptr) {
        slot = new_slot(value.getType());
        varying(IRBuilder<>(value.getParent(), *value.getInsertionPointAfterDef())
                    .CreateStore(&value, slot));
      }
      set(*use, again ? recompute(&value, place)
                      : varying(IRBuilder<>(place).CreateLoad(value.getType(), slot)));
    }
  }

  void add_loops(Piece &piece) {
    BasicBlock *before = piece.blocks.front();
    BasicBlock *body = before->splitBasicBlock(before->getFirstNonPHIIt());
    std::ranges::replace(piece.blocks, before, body);
    piece_of_[body] = &piece;
    BasicBlock *last = piece.blocks.back();
    last->splitBasicBlock(last->getTerminator());
    MDNode *accesses = MDNode::getDistinct(code_.getContext(), {});
    for (BasicBlock *block : piece.blocks)
      for (Instruction &one : *block)
        if (isa<LoadInst, StoreInst, MemIntrinsic>(one) && !one.isAtomic() && !one.isVolatile())
          one.setMetadata(LLVMContext::MD_access_group, accesses);

    BasicBlock *first = body;
    for (Value *size : shape_.size) {
      BasicBlock *header = BasicBlock::Create(code_.getContext(), "lanes", &code_, first);
      before->getTerminator()->setSuccessor(0, header);
      if (first != body) first->replacePhiUsesWith(before, header);
      IRBuilder<> at(header);
      PHINode *local = at.CreatePHI(size->getType(), 2);
      at.CreateBr(std::exchange(first, header));
      BasicBlock *done = last->splitBasicBlock(last->getTerminator());
      last->getTerminator()->eraseFromParent();
      at.SetInsertPoint(last);
      Value *next = at.CreateAdd(local, at.getInt32(1), "", true, true);
      at.CreateCondBr(at.CreateICmpSLT(next, size), header, done)
          ->setMetadata(LLVMContext::MD_loop, loop_hints(accesses));
      local->addIncoming(at.getInt32(0), before);
      local->addIncoming(next, std::exchange(last, done));
      piece.local.push_back(local);
    }
    IRBuilder<> at(&body->front());
    piece.lane = piece.local.back();
    for (size_t d = piece.local.size() - 1; d-- > 0;)
      piece.lane = at.CreateAdd(at.CreateMul(piece.lane, shape_.size[d], "", true, true),
                                piece.local[d], "", true, true);
  }

  /// Between barriers no thread may depend on another. Unrolling would hide the loop from the
  /// vectoriser.
  MDNode *loop_hints(MDNode *accesses) const {
    LLVMContext &context = code_.getContext();
    MDNode *hints = MDNode::getDistinct(
        context,
        {nullptr,
         MDNode::get(context, {MDString::get(context, "llvm.loop.parallel_accesses"), accesses}),
         MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"))});
    hints->replaceOperandWith(0, hints);
    return hints;
  }

  void give_each_thread(AllocaInst &variable) {
    const uint64_t bytes =
        alignTo(*variable.getAllocationSize(code_.getDataLayout()), variable.getAlign());
    Type *one = ArrayType::get(Type::getInt8Ty(code_.getContext()), bytes);
    for (Use *use : to_vector(make_pointer_range(variable.uses()))) {
      if (use->get() != &variable) continue;
      Instruction *place = place_of(*use);
      set(*use, IRBuilder<>(place).CreateInBoundsGEP(one, &variable,
                                                     piece_of_.at(place->getParent())->lane));
    }
    variable.setAllocatedType(ArrayType::get(one, shape_.most_threads));
    variable.setOperand(0, ConstantInt::get(variable.getArraySize()->getType(), 1));
    variable.setAlignment(std::max(variable.getAlign(), line_alignment));
  }

  Function &code_;
  const GroupShape &shape_;
  const Divergence divergence_;
  DenseSet<const Value *> added_;
  /// Kept to the end, so that no new value gets the address of one that varied.
  std::vector<unique_value> retired_;
  std::deque<Piece> pieces_;
  DenseMap<const BasicBlock *, Piece *> piece_of_;
};

bool is_shared(const Value *pointer) {
  return getUnderlyingObject(pointer)->getType()->getPointerAddressSpace() == shared_space;
}

/// The first block keeps the variables and the group's size, and nothing else.
void isolate_entry(Function &code, const GroupShape &shape) {
  BasicBlock &entry = code.getEntryBlock();
  const std::vector<AllocaInst *> variables = all_of_kind<AllocaInst>(code);
  entry.splitBasicBlock(entry.begin());
  for (AllocaInst *variable : variables) variable->moveBefore(entry.getTerminator()->getIterator());
  for (Value *size : shape.size)
    if (auto *load = dyn_cast<LoadInst>(size)) {
      if (auto *address = dyn_cast<Instruction>(load->getPointerOperand()))
        address->moveBefore(entry.getTerminator()->getIterator());
      load->moveBefore(entry.getTerminator()->getIterator());
    }
}

} // namespace

void split_into_lane_loops(Function &code, const GroupShape &shape) {
  const auto prepare = [&] {
    isolate_entry(code, shape);
    // A parting may have to start just before a loop.
    code.getEntryBlock().splitBasicBlock(code.getEntryBlock().getTerminator());
    return normalise(code);
  };
  BasicBlock *end = prepare();
  if (Divergence(code, end, Divergence::closed).parted_barrier() != nullptr) {
    make_barriers_uniform(code);
    end = prepare();
  }
  separate_joins(Divergence(code, end, Divergence::closed));
  Splitter(code, end, shape).run();
  // One core runs the whole group, so nothing can come between a load and a store of its memory.
  for (AtomicRMWInst *update : all_of_kind<AtomicRMWInst>(code))
    if (is_shared(update->getPointerOperand())) lowerAtomicRMWInst(update);
}

} // namespace spillway::cpu
