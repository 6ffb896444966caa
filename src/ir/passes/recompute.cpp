// Makes a value again next to its uses, from operands that are live anyway; or loads it again from
// memory that cannot have changed.
#include "ir/flat_kernel.h"
#include "ir/passes/pass.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Transforms/Utils/Local.h>

namespace spillway {
namespace {

using namespace llvm;

constexpr int load_operations = 4;
/// One with this many uses, such as the thread's index, is worth keeping for the sake of the
/// others.
constexpr unsigned hub_uses = 4;

/// Constant memory, or what a `restrict` parameter that is never written through points to.
bool reads_unchanged_memory(const LoadInst &load) {
  const auto *base = dyn_cast<llvm::Argument>(getUnderlyingObject(load.getPointerOperand()));
  return load.isSimple() &&
         (load.getPointerAddressSpace() == constant_space ||
          load.hasMetadata(LLVMContext::MD_invariant_load) ||
          (base != nullptr && base->hasNoAliasAttr() && base->onlyReadsMemory() &&
           base->getType()->getPointerAddressSpace() != shared_space));
}

/// Nothing for one that might give another result the second time, or that is too dear.
std::optional<int> operations_in(const llvm::Instruction &step, int registers) {
  if (const auto *load = dyn_cast<LoadInst>(&step))
    return reads_unchanged_memory(*load) ? std::optional(load_operations) : std::nullopt;
  if (isa<BitCastInst, TruncInst, ExtractElementInst>(step)) return 0;
  const auto builtin = builtin_of(step);
  const bool pure =
      builtin
          ? builtin->kind == Builtin::pure &&
                cast<CallBase>(step).getCalledFunction()->isSpeculatable()
          : isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst>(
                step);
  const bool divides = step.isIntDivRem() || step.getOpcode() == llvm::Instruction::FDiv ||
                       step.getOpcode() == llvm::Instruction::FRem;
  // A float operation that may be contracted or approximated can round otherwise in another place.
  const bool loose = isa<FPMathOperator>(step) && step.getFastMathFlags().any();
  return pure && !divides && !loose ? std::optional(std::max(1, registers)) : std::nullopt;
}

bool can_be_hidden(const llvm::Value &value) {
  const Type *type = value.getType();
  return type->isIntegerTy(32) || type->isIntegerTy(64) || type->isFloatTy() ||
         type->isDoubleTy() ||
         (type->isPointerTy() && type->getPointerAddressSpace() <= global_space);
}

/// The steps that make a value, each after its operands, and the vectors that they start from.
struct Recipe {
  SmallSetVector<llvm::Instruction *, 8> steps;
  SmallSetVector<llvm::Value *, 4> leaves;
  int operations = 0;
  double kept_registers = 0; ///< its share of the leaves that must now live longer
};

class Recomputation {
public:
  explicit Recomputation(PassContext &context) : context_(context), model_(context.kernel) {}

  void run() {
    choose_evictions(
        model_, context_.goal,
        {[&](const Eviction &one) { return price(one); }, [&](const Eviction &one) { take(one); }});
    // All copies are made before any use changes, since one recipe may hold the value of another.
    std::vector<std::pair<llvm::Use *, llvm::Value *>> changes;
    SmallVector<WeakTrackingVH> originals;
    for (const auto &[eviction, recipe] : chosen_) {
      originals.emplace_back(eviction.value);
      for (const Refill &refill : eviction.refills) {
        llvm::Value *copy = follow(recipe, *refill.before);
        originals.emplace_back(copy);
        for (llvm::Use *use : refill.uses) changes.emplace_back(use, copy);
      }
    }
    for (const auto &[use, copy] : changes) use->set(copy);
    RecursivelyDeleteTriviallyDeadInstructionsPermissive(originals);
  }

private:
  bool add_step(llvm::Instruction &step, const Ranges &needed, int depth) {
    const auto operations = operations_in(step, model_.registers_of(&step));
    if (!operations || depth > context_.options.most_operations + 2) return false;
    recipe_.operations += *operations;
    for (llvm::Value *operand : step.operands())
      if (!add_operand(operand, needed, depth + 1)) return false;
    recipe_.steps.insert(&step);
    return recipe_.operations <= context_.options.most_operations * registers_;
  }

  bool add_operand(llvm::Value *operand, const Ranges &needed, int depth) {
    auto *made = dyn_cast<llvm::Instruction>(operand);
    const int registers = model_.registers_of(operand);
    if (registers == 0 || recipe_.leaves.contains(operand) || recipe_.steps.contains(made))
      return true;
    const bool at_hand = without(needed, model_.live(operand)).empty();
    if (evicted_.contains(operand) || (!at_hand && !operand->hasNUsesOrMore(hub_uses)))
      return add_step(*made, needed, depth);
    if (!at_hand) recipe_.kept_registers += static_cast<double>(registers) / operand->getNumUses();
    return recipe_.leaves.insert(operand);
  }

  std::optional<Price> price(const Eviction &eviction) {
    recipe_ = {};
    registers_ = model_.registers_of(eviction.value);
    if (pinned_.contains(eviction.value) || !add_step(*eviction.value, eviction.freed, 0) ||
        to_hide(recipe_).empty() || 2 * recipe_.kept_registers > registers_)
      return std::nullopt;
    return Price{(1 + recipe_.operations) * eviction.frequency,
                 registers_ - recipe_.kept_registers};
  }

  void take(const Eviction &eviction) {
    for (llvm::Value *leaf : recipe_.leaves) {
      pinned_.insert(leaf);
      model_.extend(leaf, eviction.freed);
    }
    evicted_.insert(eviction.value);
    ++(any_of(recipe_.steps, IsaPred<LoadInst>) ? context_.counts.reloaded
                                                : context_.counts.recomputed);
    chosen_.emplace_back(eviction, recipe_);
  }

  /// Its leaves; if it starts from scalars alone, one of those.
  static SmallVector<llvm::Value *> to_hide(const Recipe &recipe) {
    SmallVector<llvm::Value *> all(make_filter_range(
        recipe.leaves, [](const llvm::Value *leaf) { return can_be_hidden(*leaf); }));
    if (all.empty() && !isa<CallBase>(recipe.steps.front()))
      for (llvm::Value *operand : recipe.steps.front()->operands())
        if (!isa<Constant>(operand) && can_be_hidden(*operand)) return {operand};
    return all;
  }

  llvm::Value *follow(const Recipe &recipe, llvm::Instruction &before) const {
    IRBuilder<> builder(&before);
    SmallDenseMap<llvm::Value *, llvm::Value *> copies;
    for (llvm::Value *leaf : to_hide(recipe)) copies[leaf] = hidden(builder, leaf, context_.vendor);
    for (llvm::Instruction *step : recipe.steps) {
      llvm::Instruction *copy = step->clone();
      for (llvm::Use &operand : copy->operands())
        operand.set(copies.lookup_or(operand.get(), operand.get()));
      copy->insertBefore(before.getIterator());
      copies[step] = copy;
    }
    return copies[recipe.steps.back()];
  }

  PassContext &context_;
  PressureModel model_;
  Recipe recipe_; ///< of the value that was priced last
  int registers_ = 0;
  DenseSet<const llvm::Value *> evicted_;
  DenseSet<const llvm::Value *> pinned_;
  std::vector<std::pair<Eviction, Recipe>> chosen_;
};

} // namespace

llvm::Value *hidden(IRBuilder<> &builder, llvm::Value *value, Vendor vendor) {
  Type *type = value->getType();
  const char *constraint = vendor == Vendor::amd   ? "=v,0"
                           : type->isFloatTy()     ? "=f,0"
                           : type->isDoubleTy()    ? "=d,0"
                           : type->isIntegerTy(32) ? "=r,0"
                                                   : "=l,0";
  CallInst *copy = builder.CreateCall(
      InlineAsm::get(FunctionType::get(type, {type}, false), "", constraint, true), {value});
  copy->setDoesNotThrow();
  copy->setOnlyAccessesInaccessibleMemory();
  return copy;
}

void recompute(PassContext &context) { Recomputation(context).run(); }

} // namespace spillway
