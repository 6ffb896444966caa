// AMD computes floats in vector registers even when every lane has the same one. Reading it back
// from one lane lets it live in an SGPR.
#include "ir/flat_kernel.h"
#include "ir/passes/pass.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace spillway {
namespace {

using namespace llvm;

constexpr int most_values = 32; // of about a hundred SGPRs

/// A proof, unlike `Divergence`. No phi is trusted, so no value here depends on a lane's way or
/// trips.
DenseSet<const llvm::Value *> uniform_values(const PressureModel &model) {
  DenseSet<const llvm::Value *> uniform;
  for (const llvm::Instruction *value : model.order) {
    const auto builtin = builtin_of(*value);
    const auto *load = dyn_cast<LoadInst>(value);
    const bool repeatable =
        load != nullptr
            ? load->isSimple() && (load->getPointerAddressSpace() == constant_space ||
                                   (load->getPointerAddressSpace() == global_space &&
                                    model.loops.getLoopFor(load->getParent()) == nullptr))
        : builtin
            ? builtin->kind == Builtin::pure &&
                  !cast<CallBase>(value)->getCalledFunction()->getName().contains("lane")
            : isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst,
                  ExtractElementInst, InsertElementInst, ShuffleVectorInst, ExtractValueInst>(
                  value);
    if (repeatable && all_of(value->operands(), [&](const llvm::Value *operand) {
          return isa<Constant, llvm::Argument>(operand) || uniform.contains(operand);
        }))
      uniform.insert(value);
  }
  return uniform;
}

} // namespace

void scalarise(PassContext &context) {
  PressureModel model(context.kernel);
  const DenseSet<const llvm::Value *> uniform = uniform_values(model);
  std::vector<llvm::Instruction *> chosen;
  const auto price = [&](const Eviction &eviction) -> std::optional<Price> {
    const Type *type = eviction.value->getType();
    const bool fits =
        type->isFloatTy() || type->isDoubleTy() || type->isIntegerTy(32) || type->isIntegerTy(64);
    if (!fits || may_be_fused(*eviction.value) || !uniform.contains(eviction.value) ||
        std::ssize(chosen) == most_values)
      return std::nullopt;
    return Price{model.frequency_of(*eviction.value), 1};
  };
  choose_evictions(model, context.goal,
                   {price, [&](const Eviction &eviction) { chosen.push_back(eviction.value); }});
  for (llvm::Instruction *value : chosen) {
    IRBuilder<> builder(value->getNextNode());
    // The code generator drops a read of one lane from what it knows to be uniform.
    llvm::Value *vector = hidden(builder, value, Vendor::amd);
    llvm::Value *scalar =
        builder.CreateIntrinsic(Intrinsic::amdgcn_readfirstlane, {value->getType()}, {vector});
    value->replaceUsesWithIf(scalar, [&](const llvm::Use &use) { return use.getUser() != vector; });
  }
  context.counts.scalarised = static_cast<int>(chosen.size());
}

} // namespace spillway
