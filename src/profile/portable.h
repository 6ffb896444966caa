// A launch in a form that the CPU can run: LLVM IR in which the sizes and the arguments are
// constants, and every address is a number that `AddressMap` translates.
#pragma once

#include "profile/address_map.h"
#include "profile/counts.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace spillway {

/// What lanes do together. Their operands are those of the PTX instruction.
struct Meeting {
  enum Kind {
    barrier,
    wave_barrier,
    shuffle,
    vote,
    match,
    reduce,
    active_mask,
    order, ///< all lanes finish one volatile access before the next
    clock,
    trap,
    unsupported,
  };
  Kind kind = barrier;
  int step = -1;
  std::string how; ///< `down`, `ballot`, `popc`, `min.s32`; or what is not supported
};

struct PortableKernel {
  std::unique_ptr<llvm::LLVMContext> context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> module;
  llvm::Function *code = nullptr;
  std::vector<IrStep> steps;
  std::vector<Meeting> meetings;
};

/// Where the host's address of an access comes from. The simulator defines it.
char *translate_access(void *thread, int step, uint64_t address, uint64_t bytes);

/// Writes a portable kernel's code.
class PortableBuilder : public llvm::IRBuilder<> {
public:
  /// Starts an empty `code` in the kernel's module.
  explicit PortableBuilder(PortableKernel &kernel);

  void mark(int step);
  llvm::Value *thread_index(int dimension);
  llvm::Value *group_index(int dimension);
  llvm::Value *lane();
  llvm::Value *thread_number();
  /// A pointer for the host. The address is one of `space`.
  llvm::Value *access(int step, Space space, llvm::Value *address, llvm::Value *bytes);
  llvm::Value *to_generic(Space space, llvm::Value *address);
  llvm::Value *is_in(Space space, llvm::Value *generic);
  /// Operands are integers. Returns the two results, as 64 bits.
  std::array<llvm::Value *, 2> meet(Meeting meeting, llvm::ArrayRef<llvm::Value *> operands = {});
  /// A GPU does not trap on a divisor of 0, or on an overflow.
  llvm::Value *divide(llvm::Instruction::BinaryOps kind, llvm::Value *left, llvm::Value *right);
  /// Calls a function of this program.
  llvm::Value *call_host(const void *function, llvm::Type *result,
                         llvm::ArrayRef<llvm::Value *> arguments);

private:
  llvm::Value *field(size_t offset);
  void call_marker(const char *name, int number);

  PortableKernel &kernel_;
};

struct PtxProgram;
struct Launch;

/// Each lays out the kernel's variables in `memory`, which has the launch's buffers already.
PortableKernel portable_from_ptx(const PtxProgram &program, const Launch &launch,
                                 AddressMap &memory);
PortableKernel portable_from_amd_ir(std::string_view ir, const std::string &symbol,
                                    const Launch &launch, AddressMap &memory);

} // namespace spillway
