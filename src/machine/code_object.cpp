// Source: LLVM's "User Guide for AMDGPU Backend", on code object metadata and kernel descriptors.
#include "machine/code_object.h"

#include "machine/calls.h"
#include "machine/disassembly.h"
#include "machine/symbol.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/json.h"

#include <llvm/BinaryFormat/ELF.h>

namespace spillway {
namespace {

using nlohmann::json;

const Elf::Symbol &required_symbol(const Elf &elf, const std::string &name) {
  const Elf::Symbol *symbol = elf.symbol(name);
  if (symbol == nullptr) throw InputError("damaged GPU binary: no symbol {}", name);
  return *symbol;
}

bool in_cu_mode(std::string_view descriptor, const std::string &target) {
  constexpr size_t compute_pgm_rsrc1 = 48;
  constexpr int wgp_mode_bit = 29;
  const bool has_wgps = find_target(target).architecture.has_wgps;
  return has_wgps && ((read_integer(descriptor, compute_pgm_rsrc1, 4) >> wgp_mode_bit) & 1) == 0;
}

Kernel read_kernel(const Elf &elf, const json &metadata, const std::string &target,
                   const AmdDisassembler &disassembler) {
  const std::string symbol = metadata.at(".name");
  const std::string_view code = elf.bytes_of(required_symbol(elf, symbol));
  const int stack = metadata.at(".private_segment_fixed_size");

  Kernel kernel{.symbol = symbol, .name = name_of(symbol)};
  kernel.resources = {.registers = metadata.at(".vgpr_count"),
                      .scalar_registers = metadata.at(".sgpr_count"),
                      .shared_bytes = metadata.at(".group_segment_fixed_size"),
                      .stack_bytes = stack,
                      .spill_bytes = std::min(stack, 4 * metadata.value(".vgpr_spill_count", 0))};
  kernel.instructions = disassembler.count(code);
  kernel.wave_size = metadata.at(".wavefront_size");
  kernel.cu_mode = in_cu_mode(elf.bytes_of(required_symbol(elf, metadata.at(".symbol"))), target);
  kernel.unbounded_stack = metadata.value(".uses_dynamic_stack", false);
  if (metadata.contains(".reqd_workgroup_size"))
    kernel.required_block = metadata.at(".reqd_workgroup_size").get<Dim3>();
  // The compiler's default is no bound of the user's: 256 for OpenCL, 1024 for HIP.
  const int bound = metadata.at(".max_flat_workgroup_size");
  if (bound !=
      (metadata.value(".language", "") == "OpenCL C" && symbol == kernel.name ? 256 : 1024))
    kernel.max_threads = bound;
  for (const json &argument : metadata.value(".args", json::array()))
    if (!argument.value(".value_kind", "").starts_with("hidden")) {
      kernel.parameter_bytes.push_back(argument.at(".size"));
      kernel.parameter_offsets.push_back(argument.at(".offset"));
    }
  kernel.code_hash = hash_of(code);
  return kernel;
}

/// The compiler has counted a callee's registers and stack with the kernel's, but not its code.
void add_callees(const Elf &elf, Binary &binary) {
  const auto is_function = [](const Elf::Symbol &symbol) {
    return symbol.type == llvm::ELF::STT_FUNC && symbol.section != 0;
  };
  if (std::ranges::count_if(elf.symbols, is_function) == std::ssize(binary.kernels)) return;
  const auto number_of = [&](const std::string &name) -> size_t {
    return &required_symbol(elf, name) - elf.symbols.data();
  };
  CallGraph graph;
  for (const auto &[symbol, code] : disassemble_code_object(elf.bytes, binary.target, false)) {
    CallGraph::Node &node = graph.nodes[number_of(symbol)];
    node.function = {symbol, static_cast<int>(code.size())};
    for (const Instruction &instruction : code)
      if (!instruction.callee.empty()) {
        node.calls.insert(number_of(instruction.callee));
        graph.nodes.try_emplace(number_of(instruction.callee));
      }
  }
  for (Kernel &kernel : binary.kernels) {
    graph.complete(kernel, number_of(kernel.symbol));
    for (const Callee &callee : kernel.callees) {
      kernel.instructions += callee.instructions;
      kernel.code_hash =
          hash_of(kernel.code_hash + hash_of(elf.bytes_of(required_symbol(elf, callee.symbol))));
    }
  }
}

} // namespace

std::string target_of_code_object(const Elf &elf) {
  const json metadata = parse_message_pack(elf.note(".note"));
  if (!metadata.contains("amdhsa.target") || !metadata["amdhsa.target"].is_string())
    throw InputError("the AMD code object has no metadata of version 4 or later");
  const std::string triple = metadata["amdhsa.target"];
  return triple.substr(std::min(triple.find("gfx"), triple.size()));
}

Binary read_code_object(const Elf &elf) try {
  Binary binary{.target = target_of_code_object(elf)};
  const json metadata = parse_message_pack(elf.note(".note"));
  const AmdDisassembler disassembler(binary.target);
  for (const json &kernel : metadata.at("amdhsa.kernels"))
    binary.kernels.push_back(read_kernel(elf, kernel, binary.target, disassembler));
  add_callees(elf, binary);
  return binary;
} catch (const json::exception &error) {
  throw InputError("damaged GPU binary: in its metadata, {}", error.what());
}

} // namespace spillway
