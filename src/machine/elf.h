#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace spillway {

/// A checked view of a 64-bit little-endian ELF file. It refers to the bytes it was made from.
struct Elf {
  struct Section {
    std::string_view name;
    uint32_t type = 0;
    uint64_t flags = 0;
    uint64_t address = 0;
    uint64_t size = 0;
    uint32_t info = 0;
    std::string_view bytes; ///< empty for a section that takes no room in the file
    std::vector<uint64_t> relocated_offsets;
  };

  struct Symbol {
    std::string_view name;
    int type = 0;
    int other = 0;
    size_t section = 0; ///< 0 when undefined or absolute
    uint64_t value = 0;
    uint64_t size = 0;
  };

  explicit Elf(std::string_view file);

  /// An empty section when there is none of that name.
  const Section &section(std::string_view name) const;
  const Symbol *symbol(std::string_view name) const;
  std::string_view bytes_of(const Symbol &symbol) const;
  /// The payload of the first note in a section.
  std::string_view note(std::string_view section_name) const;

  std::string_view bytes;
  bool relocatable = false;
  int abi_version = 0;
  uint32_t flags = 0;
  std::vector<Section> sections;
  std::vector<Symbol> symbols;

private:
  std::unordered_map<std::string_view, size_t> section_places_;
  std::unordered_map<std::string_view, size_t> symbol_places_;
};

struct BinarySize;
BinarySize size_of(const Elf &elf);

/// Throws InputError past the end.
std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size);

/// A little-endian integer of `width` bytes. Throws InputError past the end.
uint64_t read_integer(std::string_view bytes, size_t offset, size_t width);

} // namespace spillway
