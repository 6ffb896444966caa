#include "profile/portable.h"

#include "cpu/segments.h"

namespace spillway {

using namespace llvm;

PortableBuilder::PortableBuilder(PortableKernel &kernel)
    : IRBuilder<>(*kernel.context), kernel_(kernel) {
  kernel.code = Function::Create(FunctionType::get(getVoidTy(), {getPtrTy()}, false),
                                 Function::ExternalLinkage, "thread.code", *kernel.module);
  SetInsertPoint(BasicBlock::Create(getContext(), "", kernel.code));
}

Value *PortableBuilder::field(size_t offset) {
  return CreatePtrAdd(kernel_.code->getArg(0), getInt64(offset));
}

void PortableBuilder::call_marker(const char *name, int number) {
  CreateCall(kernel_.module->getOrInsertFunction(name, getVoidTy(), getInt32Ty()),
             getInt32(number));
}

void PortableBuilder::mark(int step) { call_marker(cpu::mark_function, step); }

Value *PortableBuilder::thread_index(int dimension) {
  return CreateLoad(getInt32Ty(), field(offsetof(cpu::Thread, index) + (4 * dimension)));
}

Value *PortableBuilder::group_index(int dimension) {
  return CreateLoad(getInt32Ty(), field(offsetof(cpu::Thread, group) + (4 * dimension)));
}

Value *PortableBuilder::lane() {
  return CreateLoad(getInt32Ty(), field(offsetof(cpu::Thread, lane)));
}

Value *PortableBuilder::thread_number() {
  return CreateLoad(getInt32Ty(), field(offsetof(cpu::Thread, number)));
}

Value *PortableBuilder::to_generic(Space space, Value *address) {
  const uint64_t window = AddressMap::window_of(space);
  if (window == 0) return CreateZExt(address, getInt64Ty());
  return CreateOr(CreateZExt(CreateTrunc(address, getInt32Ty()), getInt64Ty()), window);
}

Value *PortableBuilder::is_in(Space space, Value *generic) {
  if (AddressMap::window_of(space) == 0)
    return CreateICmpULT(generic, getInt64(AddressMap::window_of(Space::stack)));
  return CreateICmpEQ(CreateLShr(generic, 32), getInt64(AddressMap::window_of(space) >> 32));
}

Value *PortableBuilder::access(int step, Space space, Value *address, Value *bytes) {
  return call_host(reinterpret_cast<const void *>(translate_access), getPtrTy(),
                   {kernel_.code->getArg(0), getInt32(step), to_generic(space, address),
                    CreateZExt(bytes, getInt64Ty())});
}

std::array<Value *, 2> PortableBuilder::meet(Meeting meeting, ArrayRef<Value *> operands) {
  for (size_t i = 0; i < operands.size(); ++i)
    CreateStore(CreateZExt(operands[i], getInt64Ty()),
                field(offsetof(cpu::Thread, operands) + (8 * i)));
  call_marker(cpu::meet_function, kernel_.meetings.size());
  kernel_.meetings.push_back(std::move(meeting));
  const auto result = [&](size_t i) {
    return CreateLoad(getInt64Ty(), field(offsetof(cpu::Thread, results) + (8 * i)));
  };
  return {result(0), result(1)};
}

Value *PortableBuilder::divide(llvm::Instruction::BinaryOps kind, Value *left, Value *right) {
  Type *type = left->getType();
  Value *traps = CreateIsNull(right);
  if (kind == llvm::Instruction::SDiv || kind == llvm::Instruction::SRem) {
    const APInt least = APInt::getSignedMinValue(type->getScalarSizeInBits());
    traps = CreateOr(traps, CreateAnd(CreateICmpEQ(left, ConstantInt::get(type, least)),
                                      CreateICmpEQ(right, Constant::getAllOnesValue(type))));
  }
  return CreateBinOp(kind, left, CreateSelect(traps, ConstantInt::get(type, 1), right));
}

Value *PortableBuilder::call_host(const void *function, Type *result, ArrayRef<Value *> arguments) {
  SmallVector<Type *> types;
  for (const Value *argument : arguments) types.push_back(argument->getType());
  return CreateCall(FunctionType::get(result, types, false),
                    CreateIntToPtr(getInt64(reinterpret_cast<uint64_t>(function)), getPtrTy()),
                    arguments);
}

} // namespace spillway
