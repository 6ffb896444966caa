#include "ir/passes/slots.h"

#include "ir/flat_kernel.h"
#include "target/occupancy.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace spillway {

using namespace llvm;

namespace {

llvm::Value *word_of(IRBuilder<> &builder, llvm::Value *value, size_t word, Vendor vendor) {
  const unsigned bits = value->getType()->getPrimitiveSizeInBits();
  const auto element = [&](Type *type, size_t index) {
    Type *vector = FixedVectorType::get(type, bits / type->getPrimitiveSizeInBits());
    return builder.CreateExtractElement(builder.CreateBitCast(value, vector), index);
  };
  if (vendor != Vendor::nvidia || value->getType()->getScalarSizeInBits() != 64)
    return element(builder.getInt32Ty(), word);
  // LLVM would store a low half straight from the wide register. If that holds a double, ptxas 13.0
  // converts it to an integer.
  return builder.CreateIntrinsic(word % 2 == 0 ? Intrinsic::nvvm_d2i_lo : Intrinsic::nvvm_d2i_hi,
                                 {element(builder.getDoubleTy(), word / 2)});
}

} // namespace

Slots::Slots(llvm::Function &kernel, Vendor vendor, int block_threads, int bytes)
    : kernel_(kernel), vendor_(vendor), block_threads_(block_threads),
      row_bytes_(4 * row_threads(vendor, block_threads)),
      most_rows_(block_threads > 0 ? bytes / row_bytes_ : 0) {}

bool Slots::can_hold(Type *type, const DataLayout &layout) {
  const bool plain = type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy() ||
                     (type->isPointerTy() && !layout.isNonIntegralPointerType(type));
  return plain && layout.getTypeSizeInBits(type) % 32 == 0;
}

llvm::Value *Slots::address_of(IRBuilder<> &builder, llvm::Value *row) {
  if (column_ == nullptr)
    column_ = new FreezeInst(PoisonValue::get(builder.getPtrTy(shared_space)), "column",
                             kernel_.getEntryBlock().begin());
  return builder.CreateInBoundsPtrAdd(column_,
                                      builder.CreateMul(row, builder.getInt32(row_bytes_)));
}

void Slots::store(IRBuilder<> &builder, llvm::Value *value, ArrayRef<llvm::Value *> rows) {
  if (value->getType()->isPointerTy())
    value = builder.CreatePtrToInt(value, builder.getIntNTy(32 * rows.size()));
  for (const auto [i, row] : enumerate(rows))
    builder.CreateStore(word_of(builder, value, i, vendor_), address_of(builder, row), true);
}

llvm::Value *Slots::load(IRBuilder<> &builder, Type *type, ArrayRef<llvm::Value *> rows) {
  llvm::Value *words = PoisonValue::get(FixedVectorType::get(builder.getInt32Ty(), rows.size()));
  for (const auto [i, row] : enumerate(rows))
    words = builder.CreateInsertElement(
        words, builder.CreateLoad(builder.getInt32Ty(), address_of(builder, row), true), i);
  if (!type->isPointerTy()) return builder.CreateBitCast(words, type);
  return builder.CreateIntToPtr(builder.CreateBitCast(words, builder.getIntNTy(32 * rows.size())),
                                type);
}

llvm::Value *Slots::block_size(IRBuilder<> &builder, int dimension) const {
  constexpr std::array sizes{Intrinsic::nvvm_read_ptx_sreg_ntid_x,
                             Intrinsic::nvvm_read_ptx_sreg_ntid_y,
                             Intrinsic::nvvm_read_ptx_sreg_ntid_z};
  if (vendor_ == Vendor::nvidia) return builder.CreateIntrinsic(sizes.at(dimension), {});
  // The dispatch packet has the three sizes from byte 4, in 16 bits each.
  llvm::Value *packet = builder.CreateIntrinsic(Intrinsic::amdgcn_dispatch_ptr, {});
  llvm::Value *word = builder.CreateLoad(
      builder.getInt32Ty(),
      builder.CreateConstInBoundsGEP1_32(builder.getInt32Ty(), packet, 1 + dimension / 2));
  return dimension == 1 ? builder.CreateLShr(word, 16) : builder.CreateAnd(word, 0xffff);
}

llvm::Value *Slots::thread_index(IRBuilder<> &builder, int dimension) const {
  constexpr std::array nvidia{Intrinsic::nvvm_read_ptx_sreg_tid_x,
                              Intrinsic::nvvm_read_ptx_sreg_tid_y,
                              Intrinsic::nvvm_read_ptx_sreg_tid_z};
  constexpr std::array amd{Intrinsic::amdgcn_workitem_id_x, Intrinsic::amdgcn_workitem_id_y,
                           Intrinsic::amdgcn_workitem_id_z};
  return builder.CreateIntrinsic(
      vendor_ == Vendor::nvidia ? Intrinsic::ID{nvidia.at(dimension)} : amd.at(dimension), {});
}

void Slots::finish() {
  if (column_ == nullptr) return;
  BasicBlock &entry = kernel_.getEntryBlock();
  for (llvm::Instruction &instruction :
       make_early_inc_range(entry)) // they must stay in the entry block
    if (const auto *variable = dyn_cast<AllocaInst>(&instruction);
        variable != nullptr && variable->isStaticAlloca())
      instruction.moveBefore(column_->getIterator());
  IRBuilder<> builder(column_);
  llvm::Value *threads = builder.getInt32(1);
  llvm::Value *thread = builder.getInt32(0);
  for (int dimension = 2; dimension >= 0; --dimension) {
    llvm::Value *size = block_size(builder, dimension);
    threads = builder.CreateMul(threads, size);
    thread = builder.CreateAdd(builder.CreateMul(thread, size), thread_index(builder, dimension));
  }
  auto *type = ArrayType::get(builder.getInt32Ty(), rows_ * row_bytes_ / 4);
  auto *memory = new GlobalVariable(*kernel_.getParent(), type, false, GlobalValue::InternalLinkage,
                                    PoisonValue::get(type), kernel_.getName() + "_slots", nullptr,
                                    GlobalValue::NotThreadLocal, shared_space);
  memory->setAlignment(Align(4));
  llvm::Value *too_many = builder.CreateICmpUGT(threads, builder.getInt32(block_threads_));
  // The mask shows that the address is not negative, so that a row's offset fits in the
  // instruction.
  column_->replaceAllUsesWith(builder.CreateInBoundsGEP(
      builder.getInt32Ty(), memory, builder.CreateAnd(thread, max_block_threads - 1)));
  BasicBlock *trap = IRBuilder<>(SplitBlockAndInsertIfThen(too_many, column_, true))
                         .CreateIntrinsic(Intrinsic::trap, {})
                         ->getParent();
  trap->moveAfter(
      &kernel_.back()); // on gfx11, LLVM 22 fails to finish the blocks that follow a trap
  column_->eraseFromParent();

  for (const char *promise :
       {"amdgpu-no-dispatch-ptr", "amdgpu-no-workitem-id-x", "amdgpu-no-workitem-id-y",
        "amdgpu-no-workitem-id-z", "amdgpu-no-queue-ptr"})
    kernel_.removeFnAttr(promise);
  kernel_.setMemoryEffects(MemoryEffects::unknown());
  kernel_.removeFnAttr(Attribute::WillReturn);
  if (vendor_ == Vendor::amd && !kernel_.hasMetadata("reqd_work_group_size"))
    kernel_.addFnAttr("amdgpu-flat-work-group-size", "1," + std::to_string(block_threads_));
}

} // namespace spillway
