#include "ir/crowded_atomics.h"
#include "ir/ptx.h"
#include "ir/wave_accesses.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace spillway {
namespace {

using namespace llvm;

FlatKernel flatten(Module &module, const std::string &symbol) {
  llvm::Function *original = module.getFunction(symbol);
  if (original == nullptr || original->isDeclaration()) return {};
  ValueToValueMapTy copies;
  llvm::Function *function = CloneFunction(original, copies);
  constexpr int deepest = 8;
  size_t size = function->getInstructionCount();
  for (int depth = 0; depth < deepest; ++depth) {
    std::vector<CallBase *> calls;
    for (llvm::Instruction &instruction : instructions(*function))
      if (auto *call = dyn_cast<CallBase>(&instruction);
          call != nullptr && call->getCalledFunction() != nullptr &&
          !call->getCalledFunction()->isDeclaration())
        calls.push_back(call);
    for (CallBase *call : calls) {
      size += call->getCalledFunction()->getInstructionCount();
      if (InlineFunctionInfo info; size < most_flat_instructions) InlineFunction(*call, info);
    }
  }
  return {function};
}

bool only_traps(const BasicBlock *block) {
  for (int steps = 0; block != nullptr && steps < 8; ++steps, block = block->getSingleSuccessor())
    if (isa<UnreachableInst>(block->getTerminator())) return true;
  return false;
}

/// A thread that fails an assertion ends the launch, so such branches part no threads.
void simplify(llvm::Function &function) {
  for (BasicBlock &block : function)
    if (auto *branch = dyn_cast<BranchInst>(block.getTerminator());
        branch != nullptr && branch->isConditional())
      for (const unsigned side : {0, 1})
        if (only_traps(branch->getSuccessor(side)))
          branch->setCondition(ConstantInt::getBool(function.getContext(), side == 1));
  removeUnreachableBlocks(function);
  std::vector<AllocaInst *> variables;
  for (llvm::Instruction &instruction : function.getEntryBlock())
    if (auto *variable = dyn_cast<AllocaInst>(&instruction);
        variable != nullptr && isAllocaPromotable(variable))
      variables.push_back(variable);
  DominatorTree dominators(function);
  PromoteMemToReg(variables, dominators);
}

/// Whether an address lies in the thread's stack at a distance that is no constant.
bool is_indexed_stack(const Value *address) {
  constexpr size_t most_steps = 64;
  SmallSetVector<const Value *, 16> sources;
  sources.insert(address);
  bool indexed = false;
  bool on_stack = false;
  for (size_t i = 0; i < std::min(sources.size(), most_steps); ++i) {
    const auto *made = dyn_cast<llvm::Instruction>(sources[i]);
    if (made == nullptr) continue;
    const auto *call = dyn_cast<CallInst>(made);
    on_stack |= isa<AllocaInst>(made) ||
                (call != nullptr && call->getCalledOperand()->getName() == "ptx.stack");
    if (!isa<CastInst, GetElementPtrInst, PHINode, SelectInst>(made) &&
        made->getOpcode() != llvm::Instruction::Add && made->getOpcode() != llvm::Instruction::Or)
      continue;
    indexed |=
        count_if(made->operands(), [](const Value *input) { return !isa<Constant>(input); }) > 1;
    sources.insert(made->op_begin(), made->op_end());
  }
  return indexed && on_stack;
}

class Study {
public:
  Study(const FlatKernel &kernel, const BlockShape &block)
      : kernel_(kernel), dominators_(*kernel.function), loops_(dominators_),
        divergence_(*kernel.function, dominators_, loops_),
        shape_{loops_, divergence_, order_, block},
        wave_(shape_, std::min<int64_t>(block.wave_size, volume(block.size))) {
    for (const BasicBlock *one : ReversePostOrderTraversal<const llvm::Function *>(kernel.function))
      for (const llvm::Instruction &instruction : *one)
        order_.try_emplace(&instruction, order_.size());
  }

  IrFacts run() {
    facts_.accesses = find_wave_accesses(kernel_, shape_, dominators_);
    facts_.atomics = find_crowded_atomics(kernel_, shape_, dominators_);
    for (const llvm::Instruction &instruction : instructions(*kernel_.function)) {
      note_indexing(instruction);
      note_division(instruction);
      note_constant_lookup(instruction);
      if (const auto builtin = builtin_of(instruction)) {
        if (builtin->kind == Builtin::barrier)
          barriers_[instruction.getParent()].push_back(&instruction);
        if (builtin->kind == Builtin::thread_index) rank_ = std::max(rank_, builtin->dimension + 1);
      }
    }
    if (!barriers_.empty()) find_divergent_barriers();
    return std::move(facts_);
  }

private:
  void note_indexing(const llvm::Instruction &instruction) {
    const Value *address = getLoadStorePointerOperand(&instruction);
    const unsigned space =
        address != nullptr ? getLoadStoreAddressSpace(&instruction) : global_space;
    const bool in_vector = isa<ExtractElementInst, InsertElementInst>(instruction) &&
                           !isa<Constant>(instruction.getOperand(instruction.getNumOperands() - 1));
    if (in_vector ||
        ((space == stack_space || space == generic_space) && is_indexed_stack(address)))
      facts_.indexed.push_back({kernel_.site_of(instruction), in_vector});
  }

  void note_division(const llvm::Instruction &instruction) {
    if (!instruction.isIntDivRem() || isa<Constant>(instruction.getOperand(1))) return;
    const Value *divisor = instruction.getOperand(1);
    const llvm::Loop *loop = loops_.getLoopFor(instruction.getParent());
    if (divergence_.depends_on_thread(divisor) &&
        (loop == nullptr || !loop->isLoopInvariant(divisor)))
      return;
    Site site = kernel_.site_of(instruction);
    const bool has_own_line = !site.locations.empty();
    // nvcc puts a 64-bit division behind a test for small operands, and leaves the line on the
    // test.
    for (const DomTreeNode *node = dominators_.getNode(instruction.getParent());
         site.locations.empty() && (node = node->getIDom()) != nullptr;)
      site.locations = kernel_.site_of(*node->getBlock()->getTerminator()).locations;
    facts_.divisions.push_back({site, has_own_line});
  }

  void note_constant_lookup(const llvm::Instruction &instruction) {
    constexpr size_t most_steps = 64;
    const auto *load = dyn_cast<LoadInst>(&instruction);
    if (load == nullptr || load->getPointerAddressSpace() != constant_space) return;
    SmallSetVector<const Value *, 16> sources;
    sources.insert(load->getPointerOperand());
    for (size_t i = 0; i < std::min(sources.size(), most_steps); ++i) {
      const auto *made = dyn_cast<llvm::Instruction>(sources[i]);
      if (made == nullptr || !divergence_.depends_on_thread(made)) continue;
      const auto *datum = dyn_cast<LoadInst>(made);
      if (datum == nullptr) {
        sources.insert(made->op_begin(), made->op_end());
      } else if (const Lanes place = wave_.of(datum->getPointerOperand());
                 place.known && !place.uniform()) {
        return facts_.constant_lookups.push_back(kernel_.site_of(instruction));
      }
    }
  }

  DivergentBarrier::How how(const Divergence::Branch &branch, const BasicBlock *barrier) const {
    const BasicBlock *from = branch.instruction->getParent();
    const llvm::Loop *loop = loops_.getLoopFor(from);
    if (loop != nullptr && loop->isLoopExiting(from) && loop->contains(barrier))
      return DivergentBarrier::loop;
    const BasicBlock *rest = branch.rejoin;
    for (int steps = 0; rest != nullptr && steps < 8 && rest->size() == 1; ++steps)
      rest = rest->getSingleSuccessor();
    return rest == nullptr ? DivergentBarrier::early_return : DivergentBarrier::branch;
  }

  void find_divergent_barriers() {
    KernelShape shape = shape_;
    if (!shape.block.known && rank_ > 1)
      shape.block.size = rank_ == 2 ? Dim3{16, 16, 1} : Dim3{8, 8, 4};
    if (const auto width = shape.block.width_parameter;
        width && std::cmp_less(*width, kernel_.function->arg_size()))
      if (Argument *given = kernel_.function->getArg(*width); given->getType()->isIntegerTy())
        given->replaceAllUsesWith(ConstantInt::get(given->getType(), shape.block.size[0]));
    LaneEvaluator block(shape, volume(shape.block.size));
    std::vector<Divergence::Branch> branches = divergence_.branches;
    std::ranges::sort(branches, {},
                      [&](const auto &branch) { return order_.lookup(branch.instruction); });
    for (const Divergence::Branch &branch : branches)
      for (const BasicBlock *inside : branch.region) {
        const auto here = barriers_.find(inside);
        if (here == barriers_.end()) continue;
        if (block.of(branch.instruction->getOperand(0)).uniform()) break;
        for (const llvm::Instruction *barrier : here->second)
          facts_.barriers.push_back({kernel_.site_of(*barrier),
                                     kernel_.site_of(*branch.instruction), how(branch, inside)});
        barriers_.erase(here);
      }
  }

  const FlatKernel &kernel_;
  DominatorTree dominators_;
  LoopInfo loops_;
  Divergence divergence_;
  DenseMap<const llvm::Instruction *, int> order_;
  KernelShape shape_;
  LaneEvaluator wave_;
  DenseMap<const BasicBlock *, std::vector<const llvm::Instruction *>> barriers_;
  int rank_ = 1;
  IrFacts facts_;
};

} // namespace

Site FlatKernel::site_of(const llvm::Instruction &instruction) const {
  const auto lifted = ptx_sites.find(&instruction);
  return lifted != ptx_sites.end() ? lifted->second : Site{locations_of(instruction)};
}

struct IrModule::Parts {
  LLVMContext context;
  std::unique_ptr<Module> module;
  std::optional<Disassembly> ptx;
};

IrModule::IrModule(std::string_view text, Vendor vendor) : parts_(std::make_unique<Parts>()) {
  if (vendor == Vendor::nvidia) parts_->ptx = parse_ptx(text);
  parts_->module = parts_->ptx ? std::make_unique<Module>("ptx", parts_->context)
                               : read_llvm_ir(text, parts_->context);
}

IrModule::~IrModule() = default;

IrFacts IrModule::study(const std::string &kernel, const BlockShape &block) {
  const FlatKernel flat = parts_->ptx ? lift_ptx(*parts_->ptx, kernel, *parts_->module)
                                      : flatten(*parts_->module, kernel);
  if (flat.function == nullptr) return {};
  simplify(*flat.function);
  IrFacts facts = Study(flat, block).run();
  flat.function->eraseFromParent();
  return facts;
}

} // namespace spillway
