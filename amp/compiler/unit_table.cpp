// Writes the structs of spillway/amp/abi.h.
#include "amp/compiler/back_end.h"

#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace spillway::amp {
namespace {

using namespace llvm;

class Writer {
public:
  Writer(Module &module, const Options &options)
      : module_(module), options_(options), at_(module.getContext()) {}

  void write(const std::vector<Kernel> &kernels) {
    SmallVector<Constant *> rows;
    for (const Kernel &kernel : kernels) rows.push_back(row_of(kernel, rows.size()));
    GlobalVariable *unit = constant(ConstantStruct::getAnon(
        {hidden(module_.getOrInsertGlobal(options_.unit + "_images", at_.getInt8Ty())), table(rows),
         at_.getInt32(rows.size()), at_.getInt32(options_.needs_avx2 ? 1 : 0)}));
    publish(unit, options_.unit);
    register_at_start(unit);
  }

  void write_captures(const Kernel &kernel, size_t number) {
    SmallVector<Constant *> captures;
    for (const CaptureDescription &one : kernel.captures)
      captures.push_back(ConstantStruct::getAnon(
          {at_.getInt32(one.at),
           at_.getInt32(one.array_bytes == 0 ? 0 : kernel.copy_at(captures.size())),
           at_.getInt32(one.rank), at_.getInt32(one.element_bytes),
           at_.getInt32(one.writable ? 1 : 0)}));
    publish(table(captures), captures_name(number));
  }

private:
  std::string captures_name(size_t kernel) const {
    return split_name(options_, kernel) + "_captures";
  }

  static void publish(GlobalVariable *variable, const std::string &name) {
    variable->setName(name);
    variable->setLinkage(GlobalValue::ExternalLinkage);
    hidden(variable);
  }

  static Constant *hidden(Value *symbol) {
    cast<GlobalValue>(symbol)->setVisibility(GlobalValue::HiddenVisibility);
    return cast<Constant>(symbol);
  }

  GlobalVariable *constant(Constant *value) {
    return new GlobalVariable(module_, value->getType(), true, GlobalValue::PrivateLinkage, value);
  }

  GlobalVariable *table(ArrayRef<Constant *> rows) {
    if (rows.empty()) return constant(at_.getInt64(0));
    return constant(ConstantArray::get(ArrayType::get(rows[0]->getType(), rows.size()), rows));
  }

  Constant *text(StringRef value) {
    return constant(ConstantDataArray::getString(at_.getContext(), value));
  }

  Constant *row_of(const Kernel &kernel, size_t number) {
    FunctionCallee split = module_.getOrInsertFunction(
        split_name(options_, number), at_.getVoidTy(), at_.getPtrTy(), at_.getPtrTy());
    return ConstantStruct::getAnon(
        {text(kernel.key), text(kernel.symbol), text(kernel.name), kernel.code,
         hidden(split.getCallee()),
         hidden(module_.getOrInsertGlobal(captures_name(number), at_.getInt8Ty())),
         at_.getInt32(kernel.captures.size()), at_.getInt32(kernel.function_at()),
         at_.getInt32(kernel.function_bytes), at_.getInt32(kernel.parameter_bytes()),
         at_.getInt32(options_.checks_bounds ? 1 : 0)});
  }

  void register_at_start(GlobalVariable *unit) {
    constexpr int before_the_programs_own = 101;
    Function *start = Function::Create(FunctionType::get(at_.getVoidTy(), false),
                                       Function::InternalLinkage, "register_unit", module_);
    at_.SetInsertPoint(BasicBlock::Create(at_.getContext(), "", start));
    at_.CreateCall(
        module_.getOrInsertFunction("spillway_amp_register_3", at_.getVoidTy(), at_.getPtrTy()),
        unit);
    at_.CreateRetVoid();
    appendToGlobalCtors(module_, start, before_the_programs_own);
  }

  Module &module_;
  const Options &options_;
  IRBuilder<> at_;
};

} // namespace

void add_captures(Module &module, const std::vector<Kernel> &kernels, const Options &options) {
  for (const auto &[number, kernel] : enumerate(kernels))
    Writer(module, options).write_captures(kernel, number);
}

void add_unit_table(Module &module, const std::vector<Kernel> &kernels, const Options &options) {
  Writer(module, options).write(kernels);
}

} // namespace spillway::amp
