#include "machine/disassembly.h"
#include "support/text.h"
#include "target/target.h"

#include <llvm-c/Target.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>

namespace spillway {
namespace {

const llvm::Triple triple("amdgcn-amd-amdhsa");

const llvm::Target &amdgcn() {
  static const llvm::Target *const target = [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  return *target;
}

} // namespace

struct AmdDisassembler::Parts {
  explicit Parts(const std::string &chip)
      : subtarget(amdgcn().createMCSubtargetInfo(triple, chip, "")) {}

  /// Calls `visit(offset, instruction)`, with null for a word that is no instruction.
  template <typename Visit> void each(std::string_view code, Visit visit) const {
    // LLVM crashes on a literal that the end of the code cuts short.
    const std::string padded = std::string(code) + std::string(32, '\0');
    const auto bytes = llvm::arrayRefFromStringRef(llvm::StringRef(padded));
    for (uint64_t offset = 0, size = 0; offset < code.size();
         offset += std::max<uint64_t>(size, 4)) {
      llvm::MCInst instruction;
      const auto status = decoder->getInstruction(instruction, size, bytes.drop_front(offset),
                                                  offset, llvm::nulls());
      visit(offset, status == llvm::MCDisassembler::Fail ? nullptr : &instruction);
    }
  }

  std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
  llvm::MCTargetOptions options;
  std::unique_ptr<llvm::MCRegisterInfo> registers{amdgcn().createMCRegInfo(triple)};
  std::unique_ptr<llvm::MCAsmInfo> syntax{amdgcn().createMCAsmInfo(*registers, triple, options)};
  std::unique_ptr<llvm::MCInstrInfo> opcodes{amdgcn().createMCInstrInfo()};
  llvm::MCContext context{triple, syntax.get(), registers.get(), subtarget.get()};
  std::unique_ptr<llvm::MCDisassembler> decoder{amdgcn().createMCDisassembler(*subtarget, context)};
  std::unique_ptr<llvm::MCInstPrinter> printer{
      amdgcn().createMCInstPrinter(triple, 0, *syntax, *opcodes, *registers)};
};

AmdDisassembler::AmdDisassembler(const std::string &target) {
  find_target(target); // LLVM aborts on a chip that it cannot decode
  parts_ = std::make_unique<Parts>(target.substr(0, target.find(':')));
}

AmdDisassembler::~AmdDisassembler() = default;

int AmdDisassembler::count(std::string_view code) const {
  int count = 0;
  parts_->each(code, [&](uint64_t, const llvm::MCInst *) { ++count; });
  return count;
}

std::vector<Instruction> AmdDisassembler::decode(std::string_view code) const {
  std::vector<Instruction> instructions;
  parts_->each(code, [&](uint64_t offset, const llvm::MCInst *instruction) {
    std::string text;
    llvm::raw_string_ostream out(text);
    if (instruction != nullptr)
      parts_->printer->printInst(instruction, offset, "", *parts_->subtarget, out);
    instructions.push_back({offset, text.empty() ? "<unknown>" : std::string(trim(text))});
  });
  return instructions;
}

} // namespace spillway
