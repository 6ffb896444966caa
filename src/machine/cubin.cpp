// NVIDIA documents neither the attributes of a cubin nor its instructions. The codes here were read
// from the output of `cuobjdump -elf` and `nvdisasm -hex`; the tests hold them to ptxas and
// nvdisasm.
#include "machine/cubin.h"

#include "machine/calls.h"
#include "machine/symbol.h"
#include "support/error.h"
#include "support/hash.h"

#include <llvm/BinaryFormat/ELF.h>

#include <map>
#include <set>

namespace spillway {
namespace {

/// EIATTR_*: the keys of the records in `.nv.info` sections.
enum Attribute {
  max_threads = 0x05,
  parameter_bank = 0x0a,
  required_threads = 0x10,
  frame_size = 0x11,
  min_stack_size = 0x12,
  parameter = 0x17,
  register_cap = 0x1b,
  register_count = 0x2f,
  large_parameter = 0x45,
  barrier_count = 0x4c,
  annotations = 0x55,
};

constexpr int entry_point_flag = 0x10; // in a symbol's st_other
constexpr int cuda_object_type = 13;   // the symbol type of variables in relocatable code
constexpr uint64_t unknown_stack = 0xffffffff;

using Attributes = std::multimap<int, std::string_view>;

/// A record is a format byte, a key byte, and two bytes that are the value or its length.
Attributes read_attributes(std::string_view bytes) {
  constexpr uint64_t sized_format = 4;
  Attributes attributes;
  while (!bytes.empty()) {
    const bool sized = read_integer(bytes, 0, 1) == sized_format;
    const size_t length = sized ? read_integer(bytes, 2, 2) : 0;
    if (4 + length > bytes.size()) throw InputError("damaged GPU binary: a cut attribute");
    attributes.emplace(read_integer(bytes, 1, 1),
                       sized ? bytes.substr(4, length) : bytes.substr(2, 2));
    bytes.remove_prefix(4 + length);
  }
  return attributes;
}

std::vector<std::string_view> values_of(const Attributes &attributes, Attribute key) {
  std::vector<std::string_view> values;
  for (auto [at, end] = attributes.equal_range(key); at != end; ++at) values.push_back(at->second);
  return values;
}

/// The module's attributes hold a symbol's index and then its value.
using Figures = std::map<std::pair<int, uint64_t>, uint64_t>;

Figures read_figures(const Elf &elf) {
  Figures figures;
  for (const auto &[key, value] : read_attributes(elf.section(".nv.info").bytes))
    if (key == register_count || key == frame_size || key == min_stack_size)
      figures[{key, read_integer(value, 0, 4)}] = read_integer(value, 4, 4);
  return figures;
}

std::optional<Dim3> read_block(const Attributes &attributes, Attribute key) {
  const auto found = attributes.find(key);
  if (found == attributes.end()) return std::nullopt;
  constexpr uint64_t longest_side = (1 << 21) - 1; // so that the volume cannot overflow
  Dim3 block{};
  for (size_t i = 0; i < block.size(); ++i)
    block[i] = std::min<uint64_t>(read_integer(found->second, 4 * i, 4), longest_side);
  return block;
}

void read_parameters(const Attributes &attributes, Kernel &kernel) {
  const auto bank = attributes.find(parameter_bank);
  const int start = bank == attributes.end() ? 0 : read_integer(bank->second, 4, 2);
  std::map<uint64_t, std::pair<int, int>> by_position;
  for (const Attribute key : {parameter, large_parameter})
    for (std::string_view value : values_of(attributes, key))
      by_position[read_integer(value, 4, 2)] = {start + read_integer(value, 6, 2),
                                                key == parameter ? read_integer(value, 8, 4) >> 18
                                                                 : read_integer(value, 8, 2)};
  for (const auto &[position, place] : by_position) {
    kernel.parameter_offsets.push_back(place.first);
    kernel.parameter_bytes.push_back(place.second);
  }
}

uint64_t opcode_at(std::string_view code, size_t offset) {
  return read_integer(code, offset, 2) & 0xfff;
}

/// ptxas marks each instruction that spills or refills. The stack slots that its marked stores
/// (STL) write are the spill area: ptxas's own "spill stores" counts a slot once for each store.
std::set<uint64_t> spilled_bytes(const Attributes &attributes, std::string_view code) {
  constexpr uint64_t spill_mark = 1;
  constexpr uint64_t store_local = 0x187; // the upper three bits only choose the operand form
  constexpr std::array widths{1, 1, 2, 2, 4, 8, 16, 16};
  std::set<uint64_t> bytes;
  for (std::string_view marks : values_of(attributes, annotations))
    for (size_t at = 0; at + 8 <= marks.size() && read_integer(marks, at, 4) == spill_mark;
         at += 8) {
      const size_t offset = read_integer(marks, at + 4, 4);
      if ((opcode_at(code, offset) & 0x1ff) != store_local) continue;
      const uint64_t slot = read_integer(code, offset + 5, 3);
      const int width = widths[(read_integer(code, offset + 9, 1) >> 1) & 7];
      for (int i = 0; i < width; ++i) bytes.insert(slot + i);
    }
  return bytes;
}

/// From sm_90 on, a linked kernel's section also holds the 1 KiB that the system reserves.
int shared_bytes(const Elf &elf, const std::string &symbol, int sm) {
  const uint64_t size = elf.section(".nv.shared." + symbol).size;
  const uint64_t reserved = sm >= 90 && !elf.relocatable ? 1024 : 0;
  return size >= reserved ? size - reserved : size;
}

Kernel read_kernel(const Elf &elf, size_t index, Figures &figures, int sm) {
  const std::string symbol(elf.symbols[index].name);
  const Elf::Section &text = elf.sections[elf.symbols[index].section];
  const Attributes attributes = read_attributes(elf.section(".nv.info." + symbol).bytes);
  const uint64_t stack = figures[{min_stack_size, index}];
  const uint64_t frame = figures[{frame_size, index}];

  Kernel kernel{.symbol = symbol, .name = name_of(symbol)};
  kernel.unbounded_stack = stack == unknown_stack;
  Resources &resources = kernel.resources;
  resources.registers = figures[{register_count, index}];
  resources.shared_bytes = shared_bytes(elf, symbol, sm);
  resources.stack_bytes = kernel.unbounded_stack ? frame : std::max(stack, frame);
  const std::set<uint64_t> spilled = spilled_bytes(attributes, text.bytes);
  resources.spill_bytes = std::min<int>(resources.stack_bytes, spilled.size());
  for (uint64_t byte : spilled)
    if (byte % 4 == 0) kernel.spill_slots.push_back(byte / 4);
  kernel.instructions = count_instructions(text.bytes);
  // Before CUDA 13 the count was kept in the section's flags.
  const auto barriers = attributes.find(barrier_count);
  kernel.barriers = barriers != attributes.end() ? read_integer(barriers->second, 0, 1)
                                                 : (text.flags >> 20) & 0x1f;
  kernel.required_block = read_block(attributes, required_threads);
  if (const auto bound = read_block(attributes, max_threads)) kernel.max_threads = volume(*bound);
  read_parameters(attributes, kernel);
  kernel.code_hash = hash_of(text.bytes);
  return kernel;
}

/// ptxas gives each section its own figures, and leaves it to the linker to join them.
CallGraph calls_with_figures(const Elf &elf, Figures &figures) {
  CallGraph graph = calls_between_sections(elf);
  for (auto &[index, node] : graph.nodes) {
    node.registers = std::min<uint64_t>(figures[{register_count, index}], INT_MAX);
    node.function.frame_bytes = std::min<uint64_t>(figures[{frame_size, index}], INT_MAX);
    const Elf::Symbol &symbol = elf.symbols[index];
    node.spill_bytes =
        spilled_bytes(read_attributes(elf.section(".nv.info." + std::string(symbol.name)).bytes),
                      elf.sections[symbol.section].bytes)
            .size();
  }
  return graph;
}

Kernel with_callees(Kernel kernel, const Elf &elf, size_t index, const CallGraph &between, int sm) {
  between.complete(kernel, index);
  for (const Callee &callee : kernel.callees)
    kernel.instructions =
        std::min<int64_t>(int64_t{kernel.instructions} + callee.instructions, INT_MAX);
  calls_within_section(elf, index, sm).complete(kernel, index);
  kernel.unbounded_stack |= sizes_stack_at_run_time(elf.sections[elf.symbols[index].section].bytes);
  return kernel;
}

bool is_variable(const Elf &elf, const Elf::Symbol &symbol) {
  if (symbol.type != llvm::ELF::STT_OBJECT && symbol.type != cuda_object_type) return false;
  // String literals and the math library's tables are the compiler's, and never change.
  for (const char *prefix : {"$", "__unnamed_", "__cudart_", "__const"})
    if (symbol.size == 0 || symbol.name.starts_with(prefix)) return false;
  const std::string_view home = elf.sections[symbol.section].name;
  return home == ".nv.global" || home == ".nv.global.init" || home == ".nv.constant3";
}

Variable read_variable(const Elf &elf, const Elf::Symbol &symbol) {
  const auto inside = [&](uint64_t offset) { return offset - symbol.value < symbol.size; };
  return {std::string(symbol.name),
          std::ranges::any_of(elf.sections[symbol.section].relocated_offsets, inside)};
}

Strings options_in_note(std::string_view note) {
  const std::string_view strings = note.substr(0, note.find_last_not_of('\0') + 1);
  const std::string found(strings.substr(strings.rfind('\0') + 1));
  return split_arguments(replaced(" " + found, " -O ", " -O")); // as ptxas takes it
}

/// ELF ABI version 8 moved the architecture, and put that of the PTX in a note.
bool has_new_header(const Elf &elf) { return elf.abi_version >= 8; }
int sm_of(const Elf &elf) { return (elf.flags >> (has_new_header(elf) ? 8 : 0)) & 0xff; }

/// Each kernel without launch bounds has the cap of `-maxrregcount`, or else one of its own. So it
/// is the commonest, unless some kernel has none.
std::optional<uint64_t> common_register_cap(const Elf &elf, const std::vector<Kernel> &kernels) {
  constexpr uint64_t uncapped = 255;
  std::map<uint64_t, int> counts;
  for (const Kernel &kernel : kernels) {
    if (kernel.max_threads || kernel.required_block) continue;
    const Attributes attributes = read_attributes(elf.section(".nv.info." + kernel.symbol).bytes);
    const auto caps = values_of(attributes, register_cap);
    ++counts[caps.empty() ? uncapped : read_integer(caps[0], 0, 2)];
  }
  if (counts.empty() || counts.contains(uncapped)) return std::nullopt;
  return std::ranges::max_element(counts, {}, [](const auto &one) { return one.second; })->first;
}

/// Before sm_100, CUDA 12 writes no note of ptxas's options. These leave other traces.
Strings options_from_traces(const Elf &elf, const Binary &binary) {
  constexpr uint32_t specific_flag = 0x800; // LLVM's EF_CUDA_ACCELERATORS_V1
  const bool specific = !has_new_header(elf) && (elf.flags & specific_flag) != 0;
  Strings options{"-arch", binary.target + (specific ? "a" : ""), "-m", "64"};
  if (const auto cap = common_register_cap(elf, binary.kernels))
    append(options, {"-maxrregcount", std::to_string(*cap)});
  if (elf.section(".nv_debug_info_reg_sass").size > 0) options.emplace_back("-g");
  if (elf.relocatable) options.emplace_back("-c");
  return options;
}

} // namespace

int count_instructions(std::string_view code) {
  constexpr uint64_t nop = 0x918;
  size_t count = code.size() / sass_instruction_bytes;
  while (count > 0 && opcode_at(code, (count - 1) * sass_instruction_bytes) == nop) --count;
  return count;
}

std::string target_of_cubin(const Elf &elf) { return fmt::format("sm_{}", sm_of(elf)); }

Binary read_cubin(const Elf &elf) {
  const bool moved = has_new_header(elf);
  const int sm = sm_of(elf);
  std::string_view info = elf.note(".note.nv.cuinfo");
  if (info.empty()) info = elf.note(".note.nv.cuver"); // its name in CUDA 12
  const int ptx = !moved ? (elf.flags >> 16) & 0xff : info.empty() ? sm : read_integer(info, 2, 2);

  Binary binary{.target = target_of_cubin(elf), .virtual_target = fmt::format("compute_{}", ptx)};
  Figures figures = read_figures(elf);
  const CallGraph calls = calls_with_figures(elf, figures);
  for (size_t index = 0; index < elf.symbols.size(); ++index) {
    const Elf::Symbol &symbol = elf.symbols[index];
    if (symbol.section == 0) continue;
    if (symbol.type == llvm::ELF::STT_FUNC && (symbol.other & entry_point_flag) != 0)
      binary.kernels.push_back(
          with_callees(read_kernel(elf, index, figures, sm), elf, index, calls, sm));
    else if (is_variable(elf, symbol))
      binary.variables.push_back(read_variable(elf, symbol));
  }
  const std::string_view note = elf.note(".note.nv.tkinfo");
  binary.assembler_options =
      note.empty() ? options_from_traces(elf, binary) : options_in_note(note);
  return binary;
}

} // namespace spillway
