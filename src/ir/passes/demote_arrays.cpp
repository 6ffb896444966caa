// Moves a thread's indexed arrays from the stack to shared memory, a row for each word.
#include "ir/passes/pass.h"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IntrinsicInst.h>

namespace spillway {
namespace {

using namespace llvm;

constexpr Align word{Align::Constant<4>()};

bool is_zeroing(const llvm::Instruction &user) {
  const auto *fill = dyn_cast<MemSetInst>(&user);
  const auto *length = fill != nullptr ? dyn_cast<ConstantInt>(fill->getLength()) : nullptr;
  return length != nullptr && length->getZExtValue() % 4 == 0 &&
         fill->getDestAlign().valueOrOne() >= word && isa<Constant>(fill->getValue()) &&
         cast<Constant>(fill->getValue())->isNullValue();
}

/// Lists all that is done with a pointer, each step before what uses it. False unless every access
/// is to whole words, and the pointer goes nowhere else.
bool collect_users(llvm::Instruction &pointer, std::vector<llvm::Instruction *> &users) {
  for (const llvm::Use &use : pointer.uses()) {
    auto *user = cast<llvm::Instruction>(use.getUser());
    users.push_back(user);
    const bool accesses = isa<LoadInst, StoreInst>(user) &&
                          use.getOperandNo() + 1 == user->getNumOperands() && !user->isAtomic() &&
                          getLoadStoreAlignment(user) >= word &&
                          Slots::can_hold(getLoadStoreType(user), user->getDataLayout());
    const bool steps =
        isa<GetElementPtrInst, AddrSpaceCastInst>(user) && user->getType()->isPointerTy();
    if (steps ? !collect_users(*user, users)
              : !accesses && !user->isLifetimeStartOrEnd() && !is_zeroing(*user))
      return false;
  }
  return true;
}

void demote(AllocaInst &array, const std::vector<llvm::Instruction *> &users, int first_row,
            Slots &slots) {
  const DataLayout &layout = array.getDataLayout();
  IRBuilder<> builder(&array);
  DenseMap<const llvm::Value *, llvm::Value *> offsets{{&array, builder.getInt32(4 * first_row)}};
  const auto rows_at = [&](const llvm::Value *pointer, uint64_t bytes) {
    llvm::Value *first = builder.CreateLShr(offsets[pointer], 2);
    SmallVector<llvm::Value *> rows;
    for (uint32_t i = 0; i < bytes / 4; ++i)
      rows.push_back(builder.CreateAdd(first, builder.getInt32(i)));
    return rows;
  };
  for (llvm::Instruction *user : users) {
    builder.SetInsertPoint(user);
    if (isa<GetElementPtrInst, AddrSpaceCastInst>(user)) {
      llvm::Value *step = isa<GetElementPtrInst>(user) ? emitGEPOffset(&builder, layout, user, true)
                                                       : builder.getInt32(0);
      llvm::Value *offset = builder.CreateAdd(
          offsets[user->getOperand(0)], builder.CreateSExtOrTrunc(step, builder.getInt32Ty()));
      offsets[user] = offset;
    } else if (auto *load = dyn_cast<LoadInst>(user)) {
      load->replaceAllUsesWith(
          slots.load(builder, load->getType(),
                     rows_at(load->getPointerOperand(), layout.getTypeStoreSize(load->getType()))));
    } else if (auto *store = dyn_cast<StoreInst>(user)) {
      slots.store(
          builder, store->getValueOperand(),
          rows_at(store->getPointerOperand(), layout.getTypeStoreSize(getLoadStoreType(store))));
    } else if (auto *fill = dyn_cast<MemSetInst>(user)) {
      for (llvm::Value *row :
           rows_at(fill->getRawDest(), cast<ConstantInt>(fill->getLength())->getZExtValue()))
        slots.store(builder, builder.getInt32(0), {row});
    }
  }
  for (llvm::Instruction *user : reverse(users)) user->eraseFromParent();
  array.eraseFromParent();
}

} // namespace

void demote_arrays(PassContext &context, Slots &slots) {
  std::vector<std::pair<uint64_t, AllocaInst *>> arrays;
  for (llvm::Instruction &instruction : context.kernel.getEntryBlock())
    if (auto *array = dyn_cast<AllocaInst>(&instruction);
        array != nullptr && array->isStaticAlloca() && array->getAlign() >= word)
      arrays.emplace_back((*array->getAllocationSize(array->getDataLayout()) + 3) / 4, array);
  std::ranges::stable_sort(arrays, std::greater(), [](const auto &array) { return array.first; });
  for (const auto &[words, array] : arrays) {
    std::vector<llvm::Instruction *> users;
    if (std::cmp_greater(words, slots.rows_left()) || !collect_users(*array, users)) continue;
    demote(*array, users, slots.take_rows(static_cast<int>(words)), slots);
    ++context.counts.demoted_arrays;
  }
}

} // namespace spillway
