// The code of one thread of a group, with everything inlined, as the splitter takes it.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace spillway::cpu {

/// `i32 (i32 dimension)`: the thread's place in its group.
constexpr llvm::StringLiteral local_function = "spillway_amp_local";
/// `void ()`: waits for every thread of the group that has not returned.
constexpr llvm::StringLiteral barrier_function = "spillway_amp_barrier";
/// The address space of the variables that a group shares, as on both vendors' GPUs.
constexpr unsigned shared_space = 3;

inline bool is_call_of(const llvm::Value &value, llvm::StringRef function) {
  const auto *call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call != nullptr && call->getCalledOperand()->getName() == function;
}

inline bool is_barrier(const llvm::Value &value) { return is_call_of(value, barrier_function); }

/// A list that outlasts changes to the code.
template <typename Kind> std::vector<Kind *> all_of_kind(llvm::Function &code) {
  std::vector<Kind *> found;
  for (llvm::Instruction &one : llvm::instructions(code))
    if (auto *wanted = llvm::dyn_cast<Kind>(&one)) found.push_back(wanted);
  return found;
}

inline std::vector<llvm::CallInst *> calls_of(llvm::Function &code, llvm::StringRef function) {
  std::vector<llvm::CallInst *> calls = all_of_kind<llvm::CallInst>(code);
  std::erase_if(calls, [&](const llvm::CallInst *call) { return !is_call_of(*call, function); });
  return calls;
}

/// Leads every way out to one `ret`, and starts a block at each barrier. Returns the `ret`'s block.
llvm::BasicBlock *normalise(llvm::Function &code);

/// As LLVM's reg2mem: afterwards only variables, and the values of `kept`, outlive a block.
void demote_crossing_values(llvm::Function &code, const llvm::BasicBlock *kept);

} // namespace spillway::cpu
