#include "machine/binary.h"

#include "machine/code_object.h"
#include "machine/cubin.h"
#include "machine/symbol.h"
#include "support/error.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Endian.h>

namespace spillway {
namespace {

int machine_of(std::string_view bytes) {
  if (bytes.size() < sizeof(llvm::ELF::Elf64_Ehdr) || !bytes.starts_with("\177ELF")) return 0;
  return llvm::support::endian::read16le(bytes.data() + offsetof(llvm::ELF::Elf64_Ehdr, e_machine));
}

} // namespace

Usage Kernel::usage(int block_threads, int dynamic_shared_bytes) const {
  return {.registers = resources.registers,
          .scalar_registers = resources.scalar_registers,
          .shared_bytes = resources.shared_bytes + dynamic_shared_bytes,
          .barriers = barriers,
          .block_threads = block_threads,
          .wave_size = wave_size,
          .cu_mode = cu_mode};
}

bool Kernel::same_code(const Kernel &other) const {
  return code_hash == other.code_hash && resources == other.resources;
}

const Kernel *Binary::find(const std::string &symbol) const {
  const auto exact = std::ranges::find(kernels, symbol, &Kernel::symbol);
  if (exact != kernels.end()) return &*exact;
  const auto alike = std::ranges::find(kernels, signature_of(symbol),
                                       [](const Kernel &k) { return signature_of(k.symbol); });
  return alike == kernels.end() ? nullptr : &*alike;
}

bool is_gpu_binary(std::string_view bytes) {
  return machine_of(bytes) == llvm::ELF::EM_CUDA || machine_of(bytes) == llvm::ELF::EM_AMDGPU;
}

Binary read_binary(std::string_view bytes) {
  if (!is_gpu_binary(bytes)) throw InputError("not a cubin or an AMD code object");
  const Elf elf(bytes);
  return machine_of(bytes) == llvm::ELF::EM_CUDA ? read_cubin(elf) : read_code_object(elf);
}

} // namespace spillway
