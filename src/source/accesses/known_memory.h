// What a thread knows of its variables and of memory, at one point of its way.
#pragma once

#include "source/accesses/symbols.h"

namespace spillway {

class KnownMemory {
public:
  explicit KnownMemory(Symbols &symbols) : symbols_(&symbols) {}

  /// What was last written just there, or else a load.
  Polynomial read(const Polynomial &address, NumberType type) const;
  void write(const Polynomial &address, NumberType type, const Polynomial &value);
  bool has(const Polynomial &address, NumberType type) const;

  /// All that was written to a storage, and is known only as a whole.
  Polynomial contents(SymbolId storage) const;
  /// Makes that of all its cells too, and returns it.
  Polynomial blur(SymbolId storage);
  void set_contents(SymbolId storage, const Polynomial &value);
  void forget(SymbolId storage) { storages_.erase(storage); }

  /// Becomes `yes` where the condition holds, and stays itself where not.
  void merge(const Polynomial &condition, const KnownMemory &yes);

  bool is_reached = true;

private:
  struct Cell {
    Polynomial address;
    NumberType type;
    Polynomial value;

    bool operator==(const Cell &) const = default;
  };
  struct Known {
    std::optional<Polynomial> contents; ///< absent while they are the first
    std::vector<Cell> cells;

    bool operator==(const Known &) const = default;
  };

  static bool may_overlap(const Cell &cell, const Polynomial &address, int bytes);
  void drop(SymbolId storage, llvm::function_ref<bool(const Cell &)> test);

  Symbols *symbols_;
  std::map<SymbolId, Known> storages_;
};

} // namespace spillway
