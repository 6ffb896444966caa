// A kernel as one LLVM function with all its calls inlined. Nothing outside this folder includes
// it.
#pragma once

#include "ir/ir_facts.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <unordered_map>

namespace spillway {

/// AMDGPU's numbers, which lifted PTX takes on.
enum AddressSpace : unsigned {
  generic_space = 0,
  global_space = 1,
  shared_space = 3,
  constant_space = 4,
  stack_space = 5,
};

/// Inlining stops here, so that recursion and wide call trees end.
constexpr size_t most_flat_instructions = 400000;

/// A load or a store that stands for another instruction of PTX.
struct SpecialAccess {
  WaveAccess::Form form = WaveAccess::plain;
  int lanes = INT_MAX; ///< the first so many give an address
};

struct FlatKernel {
  llvm::Function *function = nullptr;
  std::unordered_map<const llvm::Instruction *, Site> ptx_sites;
  std::unordered_map<const llvm::Instruction *, SpecialAccess> special_accesses;

  Site site_of(const llvm::Instruction &instruction) const;
};

/// Every PTX register becomes a 64-bit integer. What is not integer arithmetic, memory or control
/// becomes a call of a function whose name starts with `ptx.`.
FlatKernel lift_ptx(const Disassembly &ptx, const std::string &kernel, llvm::Module &module);

std::unique_ptr<llvm::Module> read_llvm_ir(std::string_view text, llvm::LLVMContext &context);
std::vector<Location> locations_of(const llvm::Instruction &instruction);

/// What a call is, by the name of the function.
struct Builtin {
  enum Kind {
    pure, ///< of its arguments
    thread_index,
    lane_index,
    block_size,
    barrier,
    opaque, ///< may differ between threads whatever its arguments
  };
  Kind kind = opaque;
  int dimension = 0;
};

/// Also knows the loads by which AMD kernels read their block size.
std::optional<Builtin> builtin_of(const llvm::Instruction &instruction);

/// Which values depend on the thread's index. Where that cannot be shown, they count as uniform.
class Divergence {
public:
  Divergence(llvm::Function &function, const llvm::DominatorTree &dominators,
             const llvm::LoopInfo &loops);

  bool depends_on_thread(const llvm::Value *value) const { return tainted_.contains(value); }
  /// The block is where the two sides of a divergent branch meet.
  bool is_join(const llvm::BasicBlock *block) const { return joins_.contains(block); }

  struct Branch {
    const llvm::Instruction *instruction;
    const llvm::BasicBlock *rejoin; ///< null where the sides meet only by leaving the kernel
    /// The blocks that run before the sides meet again.
    std::vector<const llvm::BasicBlock *> region;
  };
  std::vector<Branch> branches;

private:
  llvm::DenseSet<const llvm::Value *> tainted_;
  llvm::DenseSet<const llvm::BasicBlock *> joins_;
};

} // namespace spillway
