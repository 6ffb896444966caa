#include "machine/elf.h"

#include "support/error.h"

#include <llvm/Object/ELF.h>

namespace spillway {
namespace {

using File = llvm::object::ELF64LEFile;

template <typename T> T unwrap(llvm::Expected<T> value) {
  if (!value) throw InputError("damaged GPU binary: {}", llvm::toString(value.takeError()));
  return std::move(*value);
}

Elf::Section read_section(const File &file, const File::Elf_Shdr &header, std::string_view bytes) {
  // NVIDIA has section types of its own that, like SHT_NOBITS, have a size and no contents.
  const bool stored = header.sh_type != llvm::ELF::SHT_NOBITS && header.sh_offset <= bytes.size() &&
                      header.sh_size <= bytes.size() - header.sh_offset;
  return {.name = unwrap(file.getSectionName(header)),
          .type = header.sh_type,
          .flags = header.sh_flags,
          .address = header.sh_addr,
          .size = header.sh_size,
          .info = header.sh_info,
          .bytes = stored ? bytes.substr(header.sh_offset, header.sh_size) : ""};
}

std::vector<Elf::Symbol> read_symbols(const File &file, const File::Elf_Shdr &table,
                                      size_t section_count) {
  const llvm::StringRef names = unwrap(file.getStringTableForSymtab(table));
  std::vector<Elf::Symbol> symbols;
  for (const auto &entry : unwrap(file.symbols(&table)))
    symbols.push_back({.name = unwrap(entry.getName(names)),
                       .type = entry.getType(),
                       .other = entry.st_other,
                       .section = entry.st_shndx < section_count ? size_t{entry.st_shndx} : 0,
                       .value = entry.st_value,
                       .size = entry.st_size});
  return symbols;
}

} // namespace

Elf::Elf(std::string_view file_bytes) : bytes(file_bytes) {
  const File file = unwrap(File::create(bytes));
  relocatable = file.getHeader().e_type == llvm::ELF::ET_REL;
  abi_version = file.getHeader().e_ident[llvm::ELF::EI_ABIVERSION];
  flags = file.getHeader().e_flags;
  const auto headers = unwrap(file.sections());
  for (const auto &header : headers) sections.push_back(read_section(file, header, bytes));
  for (const auto &header : headers) {
    if (header.sh_type == llvm::ELF::SHT_SYMTAB ||
        (header.sh_type == llvm::ELF::SHT_DYNSYM && symbols.empty()))
      symbols = read_symbols(file, header, sections.size());
    if (header.sh_info >= sections.size()) continue;
    std::vector<uint64_t> &offsets = sections[header.sh_info].relocated_offsets;
    if (header.sh_type == llvm::ELF::SHT_RELA)
      for (const auto &entry : unwrap(file.relas(header))) offsets.push_back(entry.r_offset);
    if (header.sh_type == llvm::ELF::SHT_REL)
      for (const auto &entry : unwrap(file.rels(header))) offsets.push_back(entry.r_offset);
  }
  for (size_t i = 0; i < sections.size(); ++i) section_places_.emplace(sections[i].name, i);
  for (size_t i = 0; i < symbols.size(); ++i) symbol_places_.emplace(symbols[i].name, i);
}

const Elf::Section &Elf::section(std::string_view name) const {
  static const Section absent;
  const auto found = section_places_.find(name);
  return found == section_places_.end() ? absent : sections[found->second];
}

const Elf::Symbol *Elf::symbol(std::string_view name) const {
  const auto found = symbol_places_.find(name);
  return found == symbol_places_.end() ? nullptr : &symbols[found->second];
}

std::string_view Elf::bytes_of(const Symbol &symbol) const {
  const Section &home = sections[symbol.section];
  return slice(home.bytes, symbol.value - home.address, symbol.size);
}

std::string_view Elf::note(std::string_view section_name) const {
  const std::string_view notes = section(section_name).bytes;
  if (notes.empty()) return {};
  constexpr size_t header_bytes = 12;
  return slice(notes, header_bytes + llvm::alignTo(read_integer(notes, 0, 4), 4),
               read_integer(notes, 4, 4));
}

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw InputError("damaged GPU binary: a record runs past its section");
  return bytes.substr(offset, size);
}

uint64_t read_integer(std::string_view bytes, size_t offset, size_t width) {
  uint64_t value = 0;
  std::memcpy(&value, slice(bytes, offset, width).data(), width);
  return value;
}

} // namespace spillway
