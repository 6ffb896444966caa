// The encodings were read from `nvdisasm -hex`, and the tests hold the results to ptxas and nvlink.
#include "machine/calls.h"

#include "machine/cubin.h"
#include "machine/relocatable.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>

namespace spillway {
namespace {

/// The first 64 bits of an instruction.
struct Word {
  uint64_t bits;

  int opcode() const { return bits & 0xfff; }
  int32_t immediate() const { return static_cast<int32_t>(bits >> 32); }
  bool steps_stack_pointer() const { return (bits >> 16 & 0xffff) == 0x0101; }
  int64_t call_distance(int sm) const {
    const int64_t high = immediate() & ~3;
    return sm < 90 ? high : high * 256 + static_cast<int64_t>(bits >> 16 & 0xff) * 4;
  }
};

constexpr int direct_call = 0x944;
constexpr int indirect_call = 0x344;
/// IADD3, IADD and VIADD.
constexpr std::array adds_of_immediate{0x810, 0x835, 0x836};
/// IADD3, IADD, VIADD and IMAD, with a register, a uniform register or a constant.
constexpr std::array adds_of_variable{0x210, 0xa10, 0xc10, 0x235, 0xc35, 0xc36, 0x224, 0x824};

template <typename Visit> void each_word(std::string_view code, Visit visit) {
  for (size_t at = 0; at + sass_instruction_bytes <= code.size(); at += sass_instruction_bytes)
    visit(at, Word{read_integer(code, at, 8)});
}

int64_t deepest_stack(const CallGraph &graph, size_t node, std::map<size_t, int64_t> &known) {
  if (const auto [entry, is_new] = known.try_emplace(node, 0); !is_new) return entry->second;
  int64_t below = 0;
  for (const size_t callee : graph.nodes.at(node).calls)
    below = std::max(below, deepest_stack(graph, callee, known));
  return known[node] = below + graph.nodes.at(node).function.frame_bytes;
}

} // namespace

std::set<size_t> CallGraph::reached_from(size_t from) const {
  std::set<size_t> reached;
  for (std::vector<size_t> open{from}; !open.empty();) {
    const size_t caller = open.back();
    open.pop_back();
    for (const size_t callee : nodes.at(caller).calls)
      if (reached.insert(callee).second) open.push_back(callee);
  }
  return reached;
}

void CallGraph::complete(Kernel &kernel, size_t node) const {
  if (!nodes.contains(node) || nodes.at(node).calls.empty()) return;
  Resources &resources = kernel.resources;
  int64_t spills = resources.spill_bytes;
  for (const size_t number : reached_from(node)) {
    spills += nodes.at(number).spill_bytes;
    Callee &callee = kernel.callees.emplace_back(nodes.at(number).function);
    callee.recursive = reached_from(number).contains(number);
    kernel.unbounded_stack |= callee.recursive;
    resources.registers = std::max(resources.registers, nodes.at(number).registers);
  }
  std::map<size_t, int64_t> known;
  resources.stack_bytes =
      std::clamp<int64_t>(deepest_stack(*this, node, known), resources.stack_bytes, INT_MAX);
  resources.spill_bytes = std::min<int64_t>(spills, resources.stack_bytes);
}

CallGraph calls_within_section(const Elf &elf, size_t kernel, int sm) {
  const size_t section = elf.symbols[kernel].section;
  const std::string_view code = elf.sections[section].bytes;
  std::vector<std::pair<size_t, Word>> words;
  each_word(code, [&](size_t at, Word word) {
    if (word.opcode() == direct_call || word.opcode() == indirect_call ||
        word.steps_stack_pointer())
      words.emplace_back(at, word);
  });
  CallGraph graph;
  if (std::ranges::all_of(words, [](const auto &one) { return one.second.steps_stack_pointer(); }))
    return graph;
  std::map<uint64_t, size_t> starts{{0, kernel}};
  for (size_t index = 0; index < elf.symbols.size(); ++index)
    if (const Elf::Symbol &one = elf.symbols[index];
        one.section == section && one.type == llvm::ELF::STT_FUNC && one.value < code.size())
      starts.emplace(one.value, index);
  for (const auto &[start, index] : starts)
    graph.nodes[index].function = {original_symbol(elf.symbols[index].name),
                                   count_instructions(code.substr(start, elf.symbols[index].size))};
  std::set<size_t> called;
  bool calls_through_pointer = false;
  for (const auto &[at, word] : words) {
    const size_t caller = std::prev(starts.upper_bound(at))->second;
    CallGraph::Node &node = graph.nodes[caller];
    const auto target = starts.find(at + sass_instruction_bytes + word.call_distance(sm));
    if (word.opcode() == indirect_call) {
      calls_through_pointer = true;
    } else if (word.opcode() == direct_call && target != starts.end() && target->first > 0) {
      node.calls.insert(*called.insert(target->second).first);
    } else if (contains(adds_of_immediate, word.opcode()) && word.immediate() > -(1 << 28)) {
      node.function.frame_bytes = std::max(node.function.frame_bytes, -word.immediate());
    }
  }
  // A function that nothing calls by name is there because its address is taken. ptxas brings in
  // all such, whatever their types, so they prove no recursion.
  for (const auto &[start, index] : starts)
    if (calls_through_pointer && start > 0 && !called.contains(index))
      graph.nodes[kernel].calls.insert(index);
  return graph;
}

// The section is four lists of pairs, each opened by a pair of 0 and its own negative number.
CallGraph calls_between_sections(const Elf &elf) {
  enum List { direct = -1, address_taken = -2, through_pointer = -3 };
  CallGraph graph;
  const auto add = [&](size_t index) -> CallGraph::Node & {
    const Elf::Symbol &symbol = elf.symbols[index];
    const auto [entry, is_new] = graph.nodes.try_emplace(index);
    if (is_new)
      entry->second.function = {.symbol = original_symbol(symbol.name),
                                .instructions =
                                    count_instructions(elf.sections[symbol.section].bytes),
                                .unlinked = symbol.section == 0};
    return entry->second;
  };
  const auto add_call = [&](size_t caller, size_t callee) {
    if (callee >= elf.symbols.size()) return;
    const Elf::Symbol &symbol = elf.symbols[callee];
    if (symbol.section == 0 && (!elf.relocatable || is_supplied(symbol.name))) return;
    add(callee);
    add(caller).calls.insert(callee);
  };
  const std::string_view pairs = elf.section(".nv.callgraph").bytes;
  std::multimap<int32_t, size_t> by_prototype;
  int32_t list = 0;
  for (size_t at = 0; at + 8 <= pairs.size(); at += 8) {
    const size_t function = read_integer(pairs, at, 4);
    const auto other = static_cast<int32_t>(read_integer(pairs, at + 4, 4));
    if (function == 0) list = other;
    if (function == 0 || function >= elf.symbols.size()) continue;
    if (list == direct) add_call(function, other);
    if (list == address_taken) by_prototype.emplace(other, function);
    if (list == through_pointer)
      for (auto [one, end] = by_prototype.equal_range(other); one != end; ++one)
        add_call(function, one->second);
  }
  return graph;
}

bool sizes_stack_at_run_time(std::string_view code) {
  bool found = false;
  each_word(code, [&](size_t, Word word) {
    found |= word.steps_stack_pointer() && contains(adds_of_variable, word.opcode());
  });
  return found;
}

std::string original_symbol(std::string_view symbol) {
  auto [before, last] = llvm::StringRef(symbol).rsplit('$');
  if (llvm::all_of(last, llvm::isDigit)) last = before.substr(before.rfind('$') + 1);
  return last.str();
}

} // namespace spillway
