// Clang's optimised IR for an AMD GPU. Every layout is worked out as that GPU has it, and after
// that no type's size matters: a pointer is only a number.
#include "ir/flat_kernel.h"
#include "profile/amd_builtins.h"
#include "support/error.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace spillway {
namespace {

using namespace llvm;
using Node = llvm::Instruction;

Space space_of(const Type *pointer) {
  switch (pointer->getPointerAddressSpace()) {
  case global_space: return Space::global;
  case shared_space: return Space::shared;
  case constant_space: return Space::constant;
  case stack_space: return Space::stack;
  default: return Space::generic;
  }
}

IrStep describe(const Node &node) {
  IrStep step{.locations = locations_of(node), .work = Work::integer};
  const Type *type = (isa<CmpInst>(node) ? node.getOperand(0) : &node)->getType();
  const auto *vector = dyn_cast<FixedVectorType>(type);
  step.slots = vector != nullptr ? vector->getNumElements() : 1;
  if (type->isFPOrFPVectorTy()) {
    step.work = type->getScalarType()->isDoubleTy() ? Work::doubles : Work::floats;
    const auto *call = dyn_cast<IntrinsicInst>(&node);
    const bool fused = call != nullptr && (call->getIntrinsicID() == Intrinsic::fma ||
                                           call->getIntrinsicID() == Intrinsic::fmuladd);
    step.flops = step.slots * (fused ? 2 : isa<BinaryOperator>(node) ? 1 : 0);
  }
  if (node.getOpcode() == Node::FDiv) step.slots *= 10;
  if (node.isIntDivRem() && !isa<Constant>(node.getOperand(1)))
    step.slots *= type->getScalarSizeInBits() > 32 ? 100 : 20;
  if (node.isTerminator()) step.work = Work::branch;
  if (type->isVoidTy() && !node.isTerminator()) step.work = Work::other;
  return step;
}

bool is_free(const Node &node) {
  return isa<PHINode, AllocaInst, BitCastInst, TruncInst, FreezeInst, ExtractElementInst,
             InsertElementInst, ShuffleVectorInst, ExtractValueInst, InsertValueInst>(node) ||
         (isa<BranchInst>(node) && cast<BranchInst>(node).isUnconditional());
}

bool does_nothing_here(const Node &node) {
  const auto *call = dyn_cast<IntrinsicInst>(&node);
  return isa<FenceInst>(node) || (call != nullptr && call->getType()->isVoidTy() &&
                                  (call->isAssumeLikeIntrinsic() ||
                                   !match(R"(sched|s\.(wait|sleep|barrier\.signal)|prefetch)",
                                          call->getCalledFunction()->getName())
                                        .empty()));
}

class AmdAdapter {
public:
  AmdAdapter(PortableKernel &kernel, const Launch &launch, AddressMap &memory)
      : kernel_(kernel), module_(*kernel.module), layout_(module_.getDataLayout()), launch_(launch),
        memory_(memory), b_(kernel) {}

  void adapt(Function &entry) {
    SmallVector<Value *> arguments;
    for (const llvm::Argument &parameter : entry.args()) arguments.push_back(value_of(parameter));
    b_.CreateCall(&entry, arguments);
    b_.CreateRetVoid();
    inline_calls();
    SmallVector<Constant *> variables(make_pointer_range(module_.globals()));
    convertUsersOfConstantsToInstructions(variables, kernel_.code);
    for (Node *node : nodes()) lower(*node);
    remove_the_rest();
  }

private:
  std::vector<Node *> nodes() const {
    const auto all = make_pointer_range(instructions(*kernel_.code));
    return {all.begin(), all.end()};
  }

  Constant *pointer_to(const Area &area, Type *type) {
    return ConstantExpr::getIntToPtr(b_.getInt64(area.address - AddressMap::window_of(area.space)),
                                     type);
  }

  Value *value_of(const llvm::Argument &parameter) {
    const spillway::Argument &given = launch_.arguments.at(parameter.getArgNo());
    const std::string name = fmt::format("argument {}", parameter.getArgNo() + 1);
    std::string bytes = memory_.bytes_of(given);
    Type *type = parameter.getType();
    if (given.local_bytes > 0)
      return pointer_to(memory_.add(Space::shared, name, given.local_bytes, 16), type);
    if (parameter.hasByRefAttr()) {
      Area &area = memory_.add(Space::constant, name, bytes.size(), 16);
      area.contents = bytes;
      return pointer_to(area, type);
    }
    bytes.resize(layout_.getTypeAllocSize(type));
    return ConstantFoldLoadFromConst(ConstantDataArray::getString(b_.getContext(), bytes), type,
                                     layout_);
  }

  /// What recursion leaves is refused when a thread comes to it.
  void inline_calls() {
    constexpr int deepest = 32;
    size_t size = 0;
    for (int depth = 0, inlined = 1; depth < deepest && std::exchange(inlined, 0) > 0; ++depth)
      for (Node *node : nodes()) {
        auto *call = dyn_cast<CallInst>(node);
        const Function *callee = call != nullptr ? call->getCalledFunction() : nullptr;
        if (callee == nullptr) continue;
        size += callee->getInstructionCount();
        if (size > most_flat_instructions) continue;
        InlineFunctionInfo info;
        inlined += InlineFunction(*call, info).isSuccess() ? 1 : 0;
      }
  }

  Constant *address_of(GlobalVariable &variable) {
    Constant *&known = addresses_[&variable];
    if (known != nullptr) return known;
    const Space space = space_of(variable.getType());
    const bool is_dynamic = space == Space::shared && variable.isDeclaration();
    Area &area = memory_.add(space, variable.getName().str(),
                             is_dynamic ? launch_.shared_bytes
                                        : layout_.getTypeAllocSize(variable.getValueType()),
                             layout_.getPreferredAlign(&variable).value());
    for (size_t i = 0; variable.hasInitializer() && i < area.contents.size(); ++i)
      if (const auto *byte = dyn_cast_or_null<ConstantInt>(ConstantFoldLoadFromConst(
              variable.getInitializer(), b_.getInt8Ty(), APInt(64, i), layout_)))
        area.contents[i] = static_cast<char>(byte->getZExtValue());
    return known = pointer_to(area, variable.getType());
  }

  static void replace(Node &node, Value *value) {
    if (!node.getType()->isVoidTy())
      node.replaceAllUsesWith(value != nullptr ? value : Constant::getNullValue(node.getType()));
    node.eraseFromParent();
  }

  void lower(Node &node) {
    for (llvm::Use &use : node.operands())
      if (auto *variable = dyn_cast<GlobalVariable>(use.get())) use.set(address_of(*variable));
    if (does_nothing_here(node)) return replace(node, nullptr);
    b_.SetInsertPoint(&node);
    if (!is_free(node)) {
      b_.mark(step_ = kernel_.steps.size());
      kernel_.steps.push_back(describe(node));
    }
    node.dropPoisonGeneratingAnnotations();
    if (auto *call = dyn_cast<CallInst>(&node)) return lower_call(*call);
    if (isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(node)) return lower_access(node);
    if (node.isIntDivRem())
      return replace(node, b_.divide(cast<BinaryOperator>(node).getOpcode(), node.getOperand(0),
                                     node.getOperand(1)));
    if (isa<AllocaInst, GetElementPtrInst, AddrSpaceCastInst>(node))
      replace(node, lowered_address(node));
  }

  Value *number_of(Value *pointer) { return b_.CreatePtrToInt(pointer, b_.getInt64Ty()); }

  Value *lowered_address(Node &node) {
    Type *type = node.getType();
    if (type->isVectorTy()) throw Refusal("it has vectors of pointers, which the CPU cannot run");
    if (const auto *array = dyn_cast<AllocaInst>(&node))
      return pointer_to(memory_.add(Space::stack, "a private array",
                                    array->getAllocationSize(layout_).value_or(TypeSize::getZero()),
                                    array->getAlign().value()),
                        type);
    Value *base = node.getOperand(0);
    if (isa<GetElementPtrInst>(node))
      return b_.CreatePtrAdd(
          base, b_.CreateSExt(emitGEPOffset(&b_, layout_, &node, true), b_.getInt64Ty()));
    return b_.CreateIntToPtr(b_.CreateAnd(b_.to_generic(space_of(base->getType()), number_of(base)),
                                          ~AddressMap::window_of(space_of(type))),
                             type);
  }

  Value *host_pointer(Value *pointer, Value *bytes) {
    return b_.access(step_, space_of(pointer->getType()), number_of(pointer), bytes);
  }

  void lower_access(Node &node) {
    const bool stores = isa<StoreInst>(node);
    llvm::Use &pointer = node.getOperandUse(stores ? 1 : 0);
    Type *type = isa<LoadInst>(node) ? node.getType() : node.getOperand(stores ? 0 : 1)->getType();
    const uint64_t bytes = layout_.getTypeStoreSize(type);
    IrStep &step = kernel_.steps.back();
    step = {step.locations,
            Work::memory,
            static_cast<int>((bytes + 15) / 16),
            0,
            space_of(pointer->getType()),
            static_cast<int>(bytes),
            !isa<LoadInst>(node),
            node.isAtomic(),
            node.isVolatile()};
    Value *host = host_pointer(pointer, b_.getInt64(bytes));
    Type *plain = type->isPointerTy() ? b_.getIntNTy(8 * bytes) : type;
    Value *result = &node;
    if (stores)
      b_.CreateAlignedStore(b_.CreateBitOrPointerCast(node.getOperand(0), plain), host, Align(1));
    else if (isa<LoadInst>(node))
      result = b_.CreateBitOrPointerCast(b_.CreateAlignedLoad(plain, host, Align(1)), type);
    if (!stores && result == &node) {
      pointer.set(host);
      return setAtomicSyncScopeID(&node, SyncScope::System);
    }
    if (step.is_volatile) b_.meet({Meeting::order, step_});
    replace(node, result);
  }

  /// Its accesses are checked, and not counted.
  void lower_block_move(MemIntrinsic &call) {
    Value *to = host_pointer(call.getRawDest(), call.getLength());
    kernel_.steps.back().writes = true;
    if (auto *copy = dyn_cast<MemTransferInst>(&call)) {
      step_ = kernel_.steps.size();
      kernel_.steps.push_back(describe(call));
      b_.CreateMemMove(to, {}, host_pointer(copy->getRawSource(), call.getLength()), {},
                       call.getLength());
    } else {
      b_.CreateMemSet(to, cast<MemSetInst>(call).getValue(), call.getLength(), {});
    }
    replace(call, nullptr);
  }

  void lower_call(CallInst &call) {
    const StringRef name = call.getCalledOperand()->getName();
    const auto meet = [&](Meeting::Kind kind, const std::string &how = "") {
      b_.meet({kind, step_, how});
      replace(call, nullptr);
    };
    if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
      const bool keeps_a_value =
          call.arg_size() == 1 && call.getArgOperand(0)->getType() == call.getType();
      if (assembly->getAsmString().empty() && (keeps_a_value || call.getType()->isVoidTy()))
        return replace(call, keeps_a_value ? call.getArgOperand(0) : nullptr);
      return meet(Meeting::unsupported, "inline assembly");
    }
    if (auto *move = dyn_cast<MemIntrinsic>(&call)) return lower_block_move(*move);
    if (name.starts_with("llvm.amdgcn.s.barrier")) return meet(Meeting::barrier);
    if (name == "llvm.amdgcn.wave.barrier") return meet(Meeting::wave_barrier);
    if (name == "llvm.trap") return meet(Meeting::trap);
    if (name == "printf" || name == "__printf_alloc") return replace(call, nullptr);
    if (name.starts_with("llvm.canonicalize")) return replace(call, call.getArgOperand(0));
    if (name.starts_with("llvm.amdgcn.")) {
      if (Value *result = lift_amd_builtin(call, b_, launch_, memory_))
        return replace(call, result);
    } else if (name.starts_with("llvm.")) {
      return;
    }
    meet(Meeting::unsupported,
         fmt::format("{} `{}`",
                     match("mfma|wmma", name).empty() ? "a call of" : "the tensor instruction",
                     name.str()));
  }

  void remove_the_rest() {
    StripDebugInfo(module_);
    for (Function &function : module_)
      if (&function != kernel_.code) function.deleteBody();
    for (GlobalVariable &variable : module_.globals()) variable.dropAllReferences();
    for (GlobalValue &value : make_early_inc_range(module_.global_values()))
      if (value.removeDeadConstantUsers(); &value != kernel_.code && value.use_empty())
        value.eraseFromParent();
    for (NamedMDNode &note : make_early_inc_range(module_.named_metadata())) note.eraseFromParent();
  }

  PortableKernel &kernel_;
  Module &module_;
  const DataLayout &layout_;
  const Launch &launch_;
  AddressMap &memory_;
  PortableBuilder b_;
  std::map<const GlobalVariable *, Constant *> addresses_;
  int step_ = -1;
};

} // namespace

PortableKernel portable_from_amd_ir(std::string_view ir, const std::string &symbol,
                                    const Launch &launch, AddressMap &memory) {
  PortableKernel kernel;
  kernel.module = read_llvm_ir(ir, *kernel.context);
  Function *entry = kernel.module->getFunction(symbol);
  if (entry == nullptr || entry->arg_size() != launch.arguments.size())
    throw InputError("the launch's arguments do not fit {}", symbol);
  AmdAdapter(kernel, launch, memory).adapt(*entry);
  return kernel;
}

} // namespace spillway
