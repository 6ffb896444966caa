// LLVM does not say which opcodes a chip has. So each is encoded, and counts if the chip's
// disassembler gives it back.
#include "harness/amd_opcodes.h"

#include <llvm-c/Target.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCFixup.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>

#include <map>
#include <unordered_set>

namespace spillway {
namespace {

const llvm::Triple triple("amdgcn-amd-amdhsa");

const llvm::Target &amdgcn() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  std::string error;
  return *llvm::TargetRegistry::lookupTarget(triple, error);
}

/// All of an instruction's immediates take one of these at a time. Among them they set every
/// modifier that bears on registers: glc and tfe, SDWA's preserve, op_sel, and DPP's masks.
constexpr std::array immediates{0, 1, 2, 12, 15};

class Sampler {
public:
  Sampler(const std::string &chip, int wave_size)
      : wave_size_(wave_size), subtarget_(target_.createMCSubtargetInfo(
                                   triple, chip, "+wavefrontsize" + std::to_string(wave_size))) {}

  std::vector<AmdSample> run() {
    for (unsigned opcode = 0; opcode < opcodes_->getNumOpcodes(); ++opcode) {
      if (opcodes_->get(opcode).isPseudo() || opcodes_->get(opcode).getSize() == 0) continue;
      const llvm::StringRef name = opcodes_->getName(opcode);
      if (is_for_other_generation(name)) continue;
      llvm::MCInst made = with_registers(opcode);
      for (const int immediate : immediates)
        if (immediate != 15 || !name.contains("sdwa")) // it has no such selector
          add(made, immediate, name.contains("dpp8"));
    }
    return std::move(samples_);
  }

private:
  /// Only to save time. Names end as `_gfx11`, and those of gfx9 also as `_vi`.
  bool is_for_other_generation(llvm::StringRef name) const {
    const llvm::StringRef chip = subtarget_->getCPU();
    if (chip.starts_with("gfx9")) return name.contains("gfx1");
    return (name.contains("gfx") || name.ends_with("_vi")) && !name.contains(chip.take_front(5));
  }

  /// Each operand gets a range of its own: of VGPRs where it takes them, else AGPRs or SGPRs.
  llvm::MCInst with_registers(unsigned opcode) {
    const llvm::MCInstrDesc &description = opcodes_->get(opcode);
    const unsigned mode = subtarget_->getHwMode(llvm::MCSubtargetInfo::HwMode_RegInfo);
    llvm::MCInst made;
    made.setOpcode(opcode);
    int next = 4;
    for (const llvm::MCOperandInfo &operand : description.operands()) {
      const int kind = opcodes_->getOpRegClassID(operand, mode);
      const int tie = description.getOperandConstraint(made.size(), llvm::MCOI::TIED_TO);
      if (kind < 0 || tie >= 0) {
        made.addOperand(kind < 0 ? llvm::MCOperand::createImm(0) : made.getOperand(tie));
        continue;
      }
      const auto [reg, end] = first_from(kind, next);
      made.addOperand(llvm::MCOperand::createReg(reg));
      next = std::max(next, end);
    }
    return made;
  }

  /// And the number after its last register.
  std::pair<llvm::MCRegister, int> first_from(int kind, int lowest) {
    const auto [known, is_new] = firsts_.try_emplace({kind, lowest});
    if (!is_new) return known->second;
    const llvm::MCRegisterClass &all = registers_->getRegClass(kind);
    for (llvm::StringRef bank : {"VGPR", "AGPR", "SGPR"})
      for (const llvm::MCRegister reg : all) {
        llvm::StringRef name = registers_->getName(reg);
        if (int number = 0;
            name.consume_front(bank) && !name.consumeInteger(10, number) && number >= lowest)
          return known->second = {reg, number + (all.getSizeInBits() + 31) / 32};
      }
    return known->second = {all.getRegister(0), 0};
  }

  void add(llvm::MCInst &made, int immediate, bool is_dpp8) {
    for (llvm::MCOperand &operand : made)
      if (operand.isImm()) operand.setImm(immediate);
    if (constexpr int dpp8_mark = 0xe9; is_dpp8) made.getOperand(made.size() - 1).setImm(dpp8_mark);
    llvm::SmallString<48> bytes;
    llvm::SmallVector<llvm::MCFixup> fixups;
    encoder_->encodeInstruction(made, bytes, fixups, *subtarget_);
    bytes.resize(48); // the chip may take it for a longer instruction
    llvm::MCInst read;
    uint64_t size = 0;
    if (decoder_->getInstruction(read, size, llvm::arrayRefFromStringRef(bytes.str()), 0,
                                 llvm::nulls()) != llvm::MCDisassembler::Success ||
        read.getOpcode() != made.getOpcode())
      return;
    if (const std::string taken(bytes.data(), size); seen_.insert(taken).second)
      samples_.push_back(describe(read, taken));
  }

  AmdSample describe(const llvm::MCInst &read, const std::string &bytes) const {
    const llvm::MCInstrDesc &description = opcodes_->get(read.getOpcode());
    AmdSample sample{
        .bytes = bytes, .may_load = description.mayLoad(), .may_store = description.mayStore()};
    for (unsigned i = 0; i < description.getNumOperands(); ++i) {
      const int tie = description.getOperandConstraint(i, llvm::MCOI::TIED_TO);
      const unsigned place = tie >= 0 ? tie : i;
      if (place >= read.size() || !read.getOperand(place).isReg()) continue;
      add_to(i < description.getNumDefs() ? sample.defs
             : tie >= 0                   ? sample.tied
                                          : sample.uses,
             read.getOperand(place).getReg());
    }
    // The tables name all of vcc, whatever the size of a wave.
    for (const llvm::MCRegister reg : description.implicit_defs())
      add_to(sample.defs, reg, wave_size_ == 64);
    for (const llvm::MCRegister reg : description.implicit_uses())
      add_to(sample.uses, reg, wave_size_ == 64);
    return sample;
  }

  /// By its 16-bit parts, whose names are such as `VGPR3_HI16`. Spillway does not follow the
  /// registers that no allocator hands out, such as exec, m0 and scc.
  void add_to(RegisterSet &set, llvm::MCRegister reg, bool with_vcc_hi = true) const {
    if (!reg.isValid()) return;
    for (const llvm::MCRegister part : registers_->subregs_inclusive(reg)) {
      llvm::StringRef name = registers_->getName(part);
      const bool high = name.consume_back("_HI16");
      if (!high && !name.consume_back("_LO16")) continue;
      int number = 0;
      if (name == "VCC_LO") set.add(first_scalar + 106);
      if (name == "VCC_HI" && with_vcc_hi) set.add(first_scalar + 107);
      if (name.substr(4).getAsInteger(10, number)) continue;
      if (name.starts_with("VGPR")) set.add(number + (high ? first_high_half : 0));
      if (name.starts_with("AGPR"))
        set.add(first_accumulator + number + (high ? first_high_half : 0));
      if (name.starts_with("SGPR")) set.add(first_scalar + number);
    }
  }

  int wave_size_;
  const llvm::Target &target_ = amdgcn();
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget_;
  llvm::MCTargetOptions options_;
  std::unique_ptr<llvm::MCRegisterInfo> registers_{target_.createMCRegInfo(triple)};
  std::unique_ptr<llvm::MCAsmInfo> syntax_{target_.createMCAsmInfo(*registers_, triple, options_)};
  std::unique_ptr<llvm::MCInstrInfo> opcodes_{target_.createMCInstrInfo()};
  llvm::MCContext context_{triple, syntax_.get(), registers_.get(), subtarget_.get()};
  std::unique_ptr<llvm::MCCodeEmitter> encoder_{target_.createMCCodeEmitter(*opcodes_, context_)};
  std::unique_ptr<llvm::MCDisassembler> decoder_{
      target_.createMCDisassembler(*subtarget_, context_)};
  std::map<std::pair<int, int>, std::pair<llvm::MCRegister, int>> firsts_;
  std::unordered_set<std::string> seen_;
  std::vector<AmdSample> samples_;
};

} // namespace

std::vector<AmdSample> amd_samples(const std::string &chip, int wave_size) {
  return Sampler(chip, wave_size).run();
}

} // namespace spillway
