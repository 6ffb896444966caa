#include "machine/relocatable.h"

#include "machine/cubin.h"
#include "machine/symbol.h"
#include "support/hash.h"

#include <llvm/BinaryFormat/ELF.h>

#include <map>

namespace spillway {
namespace {

constexpr uint64_t instruction_bytes = 16;

bool is_function(const Elf::Symbol &symbol) {
  return symbol.type == llvm::ELF::STT_FUNC && symbol.section != 0;
}

bool is_supplied(std::string_view name) {
  return name.empty() || name.starts_with("__") || name.starts_with('.') ||
         contains(std::array{"vprintf", "malloc", "free"}, name);
}

bool same_but_for_relocations(const Elf::Section &open, const Elf::Section &completed) {
  if (open.bytes.size() != completed.bytes.size()) return false;
  std::set<uint64_t> relocated;
  for (const uint64_t offset : open.relocated_offsets) relocated.insert(offset / instruction_bytes);
  for (uint64_t at = 0; at < open.bytes.size(); ++at)
    if (open.bytes[at] != completed.bytes[at] && !relocated.contains(at / instruction_bytes))
      return false;
  return true;
}

} // namespace

Linkage linkage_of(std::string_view object) {
  Linkage linkage;
  for (const Elf::Symbol &symbol : Elf(object).symbols)
    if (!is_supplied(symbol.name))
      (symbol.section != 0 ? linkage.defined : linkage.wanted).emplace(symbol.name);
  return linkage;
}

bool is_linked_into(std::string_view object, std::string_view linked) {
  const Elf part(object);
  const Elf whole(linked);
  std::multimap<std::string, size_t> sections; // static functions may share a name
  for (const Elf::Symbol &symbol : whole.symbols)
    if (is_function(symbol))
      sections.emplace(signature_of(std::string(symbol.name)), symbol.section);
  return std::ranges::all_of(part.symbols, [&](const Elf::Symbol &symbol) {
    if (!is_function(symbol)) return true;
    const auto [first, end] = sections.equal_range(signature_of(std::string(symbol.name)));
    return first == end || std::any_of(first, end, [&](const auto &namesake) {
             return same_but_for_relocations(part.sections[symbol.section],
                                             whole.sections[namesake.second]);
           });
  });
}

std::string hash_of_functions(std::string_view linked) {
  const Elf elf(linked);
  const Binary binary = read_cubin(elf);
  std::multiset<std::string> hashes;
  for (const Elf::Symbol &symbol : elf.symbols)
    if (is_function(symbol) &&
        std::ranges::count(binary.kernels, symbol.name, &Kernel::symbol) == 0)
      hashes.insert(hash_of(elf.sections[symbol.section].bytes));
  return hash_of(join(Strings(hashes.begin(), hashes.end()), ""));
}

} // namespace spillway
