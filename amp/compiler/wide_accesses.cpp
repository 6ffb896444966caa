// Lets an element such as a `float_4` be loaded or stored in one access.
//
// Its type is aligned to 4 bytes, as in Visual C++, and an NVIDIA GPU needs an access aligned to
// its size. But a buffer starts on an aligned address, so its elements nearly always are. The usual
// code counts on that. For a launch where it does not hold, the runtime loads a second version.
#include "amp/compiler/back_end.h"
#include "amp/compiler/bounds.h"
#include "spillway/amp/abi.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace spillway::amp {
namespace {

using namespace llvm;

constexpr uint64_t word_bytes = 4;
/// A `double_4`. A longer copy would hold too many registers at once.
constexpr uint64_t longest_copy = 32;

bool is_private(const Value *address) {
  return isa<AllocaInst, Argument>(getUnderlyingObject(address, 0));
}

Value *read(IRBuilder<> &at, MemIntrinsic &copy, Type *piece, uint64_t offset) {
  if (const auto *transfer = dyn_cast<MemTransferInst>(&copy))
    return at.CreateAlignedLoad(
        piece, at.CreateInBoundsPtrAdd(transfer->getRawSource(), at.getInt64(offset)),
        commonAlignment(transfer->getSourceAlign().valueOrOne(), offset));
  return at.CreateBitCast(
      at.CreateVectorSplat(piece->getPrimitiveSizeInBits() / 8, cast<MemSetInst>(copy).getValue()),
      piece);
}

/// LLVM joins neighbouring accesses, but not one of three words, which is what remains of a copy
/// after `v.x += 1`. So that is read and written word by word.
void replace_by_accesses(MemIntrinsic &copy, uint64_t bytes) {
  IRBuilder<> at(&copy);
  const uint64_t step = isPowerOf2_64(bytes) ? bytes : word_bytes;
  Type *piece = step == word_bytes ? cast<Type>(at.getInt32Ty())
                                   : FixedVectorType::get(at.getInt32Ty(), step / word_bytes);
  SmallVector<Value *> values;
  for (uint64_t offset = 0; offset < bytes; offset += step)
    values.push_back(read(at, copy, piece, offset));
  for (const auto &[i, value] : enumerate(values))
    at.CreateAlignedStore(value, at.CreateInBoundsPtrAdd(copy.getRawDest(), at.getInt64(i * step)),
                          commonAlignment(copy.getDestAlign().valueOrOne(), i * step));
  copy.eraseFromParent();
}

const CaptureDescription *capture_loaded_by(const LoadInst &load, const Kernel &kernel) {
  APInt offset(64, 0);
  if (!load.getType()->isPointerTy() ||
      !isa<Argument>(load.getPointerOperand()->stripAndAccumulateConstantOffsets(
          load.getDataLayout(), offset, true)))
    return nullptr;
  for (const auto &[i, capture] : enumerate(kernel.captures))
    if (offset == kernel.window_at(i)) return &capture;
  return nullptr;
}

} // namespace

void copy_elements_whole(Function &code) {
  for (MemIntrinsic *copy : cpu::all_of_kind<MemIntrinsic>(code)) {
    const auto *length = dyn_cast<ConstantInt>(copy->getLength());
    const uint64_t bytes = length != nullptr ? length->getZExtValue() : 0;
    const auto *transfer = dyn_cast<MemTransferInst>(copy);
    if (bytes % word_bytes != 0 || bytes == 0 || bytes > longest_copy ||
        (is_private(copy->getRawDest()) &&
         (transfer == nullptr || is_private(transfer->getRawSource()))))
      continue;
    replace_by_accesses(*copy, bytes);
  }
}

bool assume_aligned_elements(const Kernel &kernel) {
  bool assumes = false;
  for (LoadInst *load : cpu::all_of_kind<LoadInst>(*kernel.code)) {
    const CaptureDescription *capture = capture_loaded_by(*load, kernel);
    if (capture == nullptr || usual_alignment(capture->element_bytes) == 1) continue;
    IRBuilder<> at(load);
    load->setMetadata(LLVMContext::MD_align,
                      MDNode::get(at.getContext(), ConstantAsMetadata::get(at.getInt64(
                                                       usual_alignment(capture->element_bytes)))));
    assumes = true;
  }
  return assumes;
}

void assume_word_alignment(Function &code) {
  const auto lowered = [](MaybeAlign known) {
    return std::min(known.valueOrOne(), Align(word_bytes));
  };
  for (const MemoryOperand &operand : memory_operands(code)) {
    if (is_private(operand.pointer->get())) continue;
    User *access = operand.pointer->getUser();
    if (auto *copy = dyn_cast<MemTransferInst>(access))
      copy->setSourceAlignment(lowered(copy->getSourceAlign()));
    if (auto *block = dyn_cast<MemIntrinsic>(access))
      block->setDestAlignment(lowered(block->getDestAlign()));
    else if (isa<LoadInst, StoreInst>(access) && !cast<Instruction>(access)->isAtomic())
      setLoadStoreAlignment(access, lowered(getLoadStoreAlignment(access)));
  }
}

} // namespace spillway::amp
