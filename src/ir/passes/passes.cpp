#include "ir/flat_kernel.h"
#include "ir/passes/pass.h"
#include "support/text.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>

namespace spillway {
namespace {

/// A constant offset becomes part of the access, so it is the base that takes a register.
void sink_constant_offsets(llvm::Function &kernel) {
  std::vector<llvm::GetElementPtrInst *> steps;
  for (llvm::Instruction &instruction : llvm::instructions(kernel))
    if (auto *step = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
        step != nullptr && step->hasAllConstantIndices())
      steps.push_back(step);
  for (llvm::GetElementPtrInst *step : llvm::reverse(steps)) {
    for (llvm::Use &use : llvm::make_early_inc_range(step->uses())) {
      auto *user = llvm::cast<llvm::Instruction>(use.getUser());
      if (llvm::isa<llvm::PHINode>(user)) continue;
      llvm::Instruction *copy = step->clone();
      copy->insertBefore(user->getIterator());
      use.set(copy);
    }
    if (step->use_empty()) step->eraseFromParent();
  }
}

} // namespace

bool may_be_fused(const llvm::Instruction &value) {
  using Opcodes = llvm::Instruction;
  if (value.getOpcode() == Opcodes::FNeg) {
    const auto *negated = llvm::dyn_cast<llvm::Instruction>(value.getOperand(0));
    return negated != nullptr && may_be_fused(*negated);
  }
  return value.getOpcode() == Opcodes::FMul && value.hasAllowContract() &&
         llvm::any_of(value.users(), [&](const llvm::User *user) {
           const auto *sum = llvm::cast<llvm::Instruction>(user);
           return sum->getParent() == value.getParent() &&
                  contains(std::array<unsigned, 3>{Opcodes::FAdd, Opcodes::FSub, Opcodes::FNeg},
                           sum->getOpcode());
         });
}

PassCounts run_passes(std::string &text, const std::string &kernel, Vendor vendor,
                      const PassOptions &options) {
  llvm::LLVMContext llvm_context;
  const auto module = read_llvm_ir(text, llvm_context);
  llvm::Function *function = module->getFunction(kernel);
  if (function == nullptr || function->isDeclaration()) return {};

  split_vectors(*function);
  sink_constant_offsets(*function);
  PassContext context{*function, vendor, options, PressureModel(*function).peak() - options.relief};
  // The cheapest means first: each pass stops at the goal.
  if (options.scalarise && vendor == Vendor::amd) scalarise(context);
  if (options.most_operations > 0) recompute(context);
  Slots slots(*function, vendor, options.block_threads, options.shared_bytes);
  demote_values(context, slots);
  demote_arrays(context, slots);
  slots.finish();

  std::string faults;
  if (llvm::raw_string_ostream out(faults); llvm::verifyFunction(*function, &out))
    throw std::logic_error("a pass left invalid IR: " + faults);
  text.clear();
  llvm::raw_string_ostream(text) << *module;
  return context.counts;
}

} // namespace spillway
