#include "machine/amd_text.h"
#include "machine/disassembly.h"
#include "support/error.h"
#include "support/text.h"
#include "target/target.h"

#include <llvm-c/Target.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrAnalysis.h>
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

/// LLVM crashes on a literal that is cut short: by the end of the code or, in damaged code, by the
/// length of the chip's longest instruction. So its decoder is always shown this many bytes.
constexpr unsigned window_bytes = 32;

struct WideWindow : llvm::MCAsmInfo {
  WideWindow() { MaxInstLength = window_bytes; }
};

/// On gfx1250 an operand holds the low 8 bits of a VGPR's number, and the last `s_set_vgpr_msb` the
/// rest. LLVM adds the whole number as a comment: `v1 /*v257*/` becomes `v257`.
std::string with_full_numbers(std::string text) {
  for (size_t open = 0; (open = text.find(" /*v")) != text.npos;) {
    const size_t close = text.find("*/", open);
    const size_t start = text.rfind('v', open);
    text.replace(start, close + 2 - start, text.substr(open + 3, close - open - 3));
  }
  return text;
}

/// A branch reaches 128 KiB. Beyond that the compiler adds the distance to the program counter,
/// which before gfx1250 passes through a pair of SGPRs as a return address would.
void mark_far_branches(std::vector<Instruction> &code, uint64_t size) {
  uint64_t counter = 0; // as it was last read
  llvm::StringRef pair;
  std::optional<int32_t> distance;
  const auto last_number = [](const AmdText &one) {
    uint64_t bits = 0;
    return one.operands.back().getAsInteger(0, bits) ? std::nullopt : std::optional<int32_t>(bits);
  };
  for (size_t i = 0; i < code.size(); ++i) {
    if (!code[i].text.starts_with("s_")) continue;
    const AmdText one(code[i].text);
    const uint64_t next = i + 1 < code.size() ? code[i + 1].offset : size;
    if (one.name == "s_getpc_b64" || one.name == "s_add_pc_i64") {
      counter = next;
      pair = one.operands[0];
      distance = last_number(one);
    } else if (one.starts({"s_add_u32", "s_add_co_u32"}) && !pair.empty() && !distance) {
      distance = last_number(one);
    }
    if (!one.starts({"s_setpc", "s_add_pc", "s_swappc"})) continue;
    // A tail call leaves the function, or has no distance until it is linked.
    if (!one.starts({"s_swappc"}) && one.operands[0] == pair && distance.value_or(0) != 0 &&
        counter + *distance < size)
      code[i].text += fmt::format(" {}{:#x}", far_target_key.data(), counter + *distance);
    pair = "";
  }
}

} // namespace

struct AmdDisassembler::Parts {
  Parts(const std::string &chip, const char *features)
      : subtarget(amdgcn().createMCSubtargetInfo(triple, chip, features)) {
    printer->setMCInstrAnalysis(analysis.get());
  }

  /// Calls `visit(offset, instruction)`, with null for a word that is no instruction.
  template <typename Visit> void each(std::string_view code, Visit visit) const {
    const std::string padded = std::string(code) + std::string(window_bytes, '\0');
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
  std::unique_ptr<llvm::MCInstrAnalysis> analysis{amdgcn().createMCInstrAnalysis(opcodes.get())};
  WideWindow window;
  llvm::MCContext context{triple, &window, registers.get(), subtarget.get()};
  std::unique_ptr<llvm::MCDisassembler> decoder{amdgcn().createMCDisassembler(*subtarget, context)};
  std::unique_ptr<llvm::MCInstPrinter> printer{
      amdgcn().createMCInstPrinter(triple, 0, *syntax, *opcodes, *registers)};
};

AmdDisassembler::AmdDisassembler(const std::string &target, int wave_size) {
  const Target known = find_target(target); // LLVM aborts on a chip that it cannot decode
  if (known.vendor() != Vendor::amd)
    throw InputError("{} is no target of AMD code objects", target);
  // Only RDNA has a choice.
  parts_ = std::make_unique<Parts>(
      chip_of(known.name),
      wave_size == 64 && known.architecture.has_wgps ? "+wavefrontsize64" : "");
}

AmdDisassembler::~AmdDisassembler() = default;

int AmdDisassembler::count(std::string_view code) const {
  int count = 0;
  parts_->each(code, [&](uint64_t, const llvm::MCInst *) { ++count; });
  return count;
}

std::vector<Instruction> AmdDisassembler::decode(std::string_view code) const {
  std::vector<Instruction> instructions;
  parts_->analysis->resetState();
  parts_->each(code, [&](uint64_t offset, const llvm::MCInst *instruction) {
    std::string text;
    llvm::raw_string_ostream out(text);
    if (instruction != nullptr) {
      parts_->printer->printInst(instruction, offset, "", *parts_->subtarget, out);
      parts_->analysis->updateState(*instruction, offset);
    }
    instructions.push_back(
        {offset, text.empty() ? "<unknown>" : with_full_numbers(std::string(trim(text)))});
  });
  mark_far_branches(instructions, code.size());
  return instructions;
}

} // namespace spillway
