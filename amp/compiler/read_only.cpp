// A view that a kernel could write, and does not, need not be copied back.
#include "amp/compiler/back_end.h"
#include "amp/compiler/bounds.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>

namespace spillway::amp {
namespace {

using namespace llvm;

bool is_only_read_through(const Value &pointer) {
  SetVector<const Value *> derived;
  derived.insert(&pointer);
  for (size_t i = 0; i < derived.size(); ++i)
    for (const Use &use : derived[i]->uses()) {
      const User *user = use.getUser();
      if (isa<GetElementPtrInst, PHINode, SelectInst>(user) || Guard::is(*user))
        derived.insert(user);
      else if (!isa<LoadInst, ICmpInst>(user) &&
               (!isa<MemTransferInst>(user) || use.getOperandNo() != 1))
        return false;
    }
  return true;
}

/// Whether the parameter at `slot` is only loaded, as a pointer that is only read through.
bool leads_to_no_write(const Value &place, int64_t offset, int64_t slot, const DataLayout &layout) {
  return all_of(place.users(), [&](const User *user) {
    APInt step(64, 0);
    if (const auto *part = dyn_cast<GetElementPtrInst>(user))
      return part->accumulateConstantOffset(layout, step) &&
             leads_to_no_write(*part, offset + step.getSExtValue(), slot, layout);
    if (!isa<LoadInst>(user)) return false;
    const int64_t bytes = layout.getTypeStoreSize(user->getType());
    return offset + bytes <= slot || offset >= slot + layout.getPointerSize() ||
           (user->getType()->isPointerTy() && is_only_read_through(*user));
  });
}

} // namespace

void find_read_only_captures(Kernel &kernel) {
  for (auto [i, capture] : enumerate(kernel.captures))
    capture.writable &= !leads_to_no_write(*kernel.code->getArg(0), 0, kernel.window_at(i),
                                           kernel.code->getDataLayout());
}

} // namespace spillway::amp
