#include "machine/relocatable.h"

#include "machine/cubin.h"
#include "machine/symbol.h"
#include "support/hash.h"

#include <llvm/BinaryFormat/ELF.h>

#include <map>

namespace spillway {
namespace {

bool is_function(const Elf::Symbol &symbol) {
  return symbol.type == llvm::ELF::STT_FUNC && symbol.section != 0;
}

bool same_but_for_relocations(const Elf::Section &open, const Elf::Section &completed) {
  if (open.bytes.size() != completed.bytes.size()) return false;
  std::set<uint64_t> relocated;
  for (const uint64_t offset : open.relocated_offsets)
    relocated.insert(offset / sass_instruction_bytes);
  for (uint64_t at = 0; at < open.bytes.size(); ++at)
    if (open.bytes[at] != completed.bytes[at] && !relocated.contains(at / sass_instruction_bytes))
      return false;
  return true;
}

} // namespace

bool is_supplied(std::string_view name) {
  return name.empty() || name.starts_with("__") || name.starts_with('.') ||
         contains(std::array{"vprintf", "malloc", "free"}, name);
}

Linkage linkage_of(std::string_view object) {
  Linkage linkage;
  for (const Elf::Symbol &symbol : Elf(object).symbols)
    if (!is_supplied(symbol.name))
      (symbol.section != 0 ? linkage.defined : linkage.wanted).emplace(symbol.name);
  return linkage;
}

bool are_linked_into(const Strings &objects, std::string_view linked) {
  const Elf whole(linked);
  std::multimap<std::string, size_t> sections; // static functions may share a name
  for (const Elf::Symbol &symbol : whole.symbols)
    if (is_function(symbol))
      sections.emplace(signature_of(std::string(symbol.name)), symbol.section);
  const auto is_there_or_dropped = [&](const Elf &part, const Elf::Symbol &function) {
    const auto [first, end] = sections.equal_range(signature_of(std::string(function.name)));
    return first == end || std::any_of(first, end, [&](const auto &namesake) {
             return same_but_for_relocations(part.sections[function.section],
                                             whole.sections[namesake.second]);
           });
  };
  for (const std::string &object : objects)
    for (const Elf part(object); const Elf::Symbol &symbol : part.symbols)
      if (is_function(symbol) && !is_there_or_dropped(part, symbol)) return false;
  return true;
}

std::string hash_of_functions(std::string_view linked, const std::vector<Kernel> &kernels) {
  const Elf elf(linked);
  std::multiset<std::string> hashes;
  for (const Elf::Symbol &symbol : elf.symbols)
    if (is_function(symbol) && std::ranges::count(kernels, symbol.name, &Kernel::symbol) == 0)
      hashes.insert(hash_of(elf.sections[symbol.section].bytes));
  return hash_of(join(Strings(hashes.begin(), hashes.end()), ""));
}

} // namespace spillway
