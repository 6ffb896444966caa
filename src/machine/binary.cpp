#include "machine/binary.h"

#include "machine/code_object.h"
#include "machine/cubin.h"
#include "machine/symbol.h"
#include "support/error.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Endian.h>

#include <set>

namespace spillway {
namespace {

int machine_of(std::string_view bytes) {
  if (bytes.size() < sizeof(llvm::ELF::Elf64_Ehdr) || !bytes.starts_with("\177ELF")) return 0;
  return llvm::support::endian::read16le(bytes.data() + offsetof(llvm::ELF::Elf64_Ehdr, e_machine));
}

} // namespace

BinarySize size_of(const Elf &elf) {
  BinarySize size;
  std::set<const char *> seen; // two sections of a cubin may share their bytes
  for (const Elf::Section &section : elf.sections) {
    const bool code =
        section.name.find(".text") != std::string_view::npos && !section.name.starts_with(".rel");
    const bool debug = section.name.find("debug_") != std::string_view::npos;
    if ((code || debug) && !section.bytes.empty() && seen.insert(section.bytes.data()).second)
      (debug ? size.debug : size.code) += section.bytes.size();
  }
  size.other = elf.bytes.size() - std::min(elf.bytes.size(), size.code + size.debug);
  return size;
}

void require_possible(const Kernel &kernel) {
  const auto require = [&](int64_t figure, std::string_view what, int64_t low, int64_t high) {
    if (figure < low || figure > high)
      throw InputError("{} is said to have {} {}, and Spillway takes from {} to {}", kernel.name,
                       figure, what, low, high);
  };
  const Resources &used = kernel.resources;
  require(used.registers, "registers", 0, 1 << 12);
  require(used.scalar_registers, "scalar registers", 0, 1 << 12);
  require(used.shared_bytes, "B of shared memory", 0, 1 << 24);
  require(used.stack_bytes, "B of stack", 0, 1 << 28);
  require(used.spill_bytes, "B of spills", 0, 1 << 28);
  require(kernel.barriers, "barriers", 0, 255);
  require(kernel.wave_size, "lanes a wave", 0, 64);
  require(kernel.shared_granule, "B as its step of shared memory", 0, 1 << 16);
  constexpr int most_threads = 1 << 20; // the compilers let a bound pass that no launch can meet
  const Dim3 block = kernel.required_block.value_or(Dim3{1, 1, 1});
  for (const int64_t side : block) require(side, "threads along its block", 1, most_threads);
  require(volume(block), "threads a block", 1, most_threads);
  require(kernel.max_threads.value_or(1), "threads a block at most", 1, most_threads);
}

Strings Kernel::unlinked_calls() const {
  Strings names;
  for (const Callee &callee : callees)
    if (callee.unlinked) names.push_back(name_of(callee.symbol));
  return names;
}

Usage Kernel::usage(int block_threads, int dynamic_shared_bytes) const {
  return {.registers = resources.registers,
          .scalar_registers = resources.scalar_registers,
          .shared_bytes = resources.shared_bytes + dynamic_shared_bytes,
          .barriers = barriers,
          .block_threads = block_threads,
          .wave_size = wave_size,
          .cu_mode = cu_mode,
          .shared_granule = shared_granule};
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
  Binary binary = machine_of(bytes) == llvm::ELF::EM_CUDA ? read_cubin(elf) : read_code_object(elf);
  std::ranges::for_each(binary.kernels, require_possible);
  binary.size = size_of(elf);
  binary.has_line_tables = elf.section(".debug_line").size > 0;
  return binary;
}

std::string target_of_binary(std::string_view bytes) {
  const Elf elf(bytes);
  return machine_of(bytes) == llvm::ELF::EM_CUDA ? target_of_cubin(elf)
                                                 : target_of_code_object(elf);
}

} // namespace spillway
