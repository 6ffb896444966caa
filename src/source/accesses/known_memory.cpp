#include "source/accesses/known_memory.h"

#include <llvm/ADT/STLExtras.h>

namespace spillway {

bool KnownMemory::may_overlap(const Cell &cell, const Polynomial &address, int bytes) {
  const auto distance = (address - cell.address).number();
  return !distance || (*distance < cell.type.bytes && -*distance < bytes);
}

Polynomial KnownMemory::read(const Polynomial &address, NumberType type) const {
  const SymbolId storage = symbols_->storage_of(address);
  std::vector operands{contents(storage), address};
  if (const auto known = storages_.find(storage); known != storages_.end())
    for (const Cell &cell : known->second.cells) {
      if (cell.address == address && cell.type == type) return cell.value;
      if (may_overlap(cell, address, type.bytes))
        operands.insert(operands.end(), {cell.address, cell.value});
    }
  return symbols_->make({.kind = Symbol::load, .type = type, .operands = std::move(operands)});
}

bool KnownMemory::has(const Polynomial &address, NumberType type) const {
  const auto known = storages_.find(symbols_->storage_of(address));
  return known != storages_.end() && llvm::any_of(known->second.cells, [&](const Cell &cell) {
           return cell.address == address && cell.type == type;
         });
}

void KnownMemory::write(const Polynomial &address, NumberType type, const Polynomial &value) {
  const SymbolId storage = symbols_->storage_of(address);
  std::vector<Cell> &cells = storages_[storage].cells;
  std::erase_if(cells,
                [&](const Cell &cell) { return cell.address == address && cell.type == type; });
  drop(storage, [&](const Cell &cell) { return may_overlap(cell, address, type.bytes); });
  cells.push_back({address, type, value});
}

void KnownMemory::drop(SymbolId storage, llvm::function_ref<bool(const Cell &)> test) {
  std::vector operands{contents(storage)};
  Known &known = storages_[storage];
  for (const Cell &cell : known.cells)
    if (test(cell)) operands.insert(operands.end(), {cell.address, cell.value});
  if (std::erase_if(known.cells, test) > 0) known.contents = symbols_->operation("with", operands);
}

Polynomial KnownMemory::contents(SymbolId storage) const {
  const auto known = storages_.find(storage);
  return known != storages_.end() ? known->second.contents.value_or(0) : 0;
}

Polynomial KnownMemory::blur(SymbolId storage) {
  drop(storage, [](const Cell &) { return true; });
  return contents(storage);
}

void KnownMemory::set_contents(SymbolId storage, const Polynomial &value) {
  storages_[storage] = {value};
}

void KnownMemory::merge(const Polynomial &condition, const KnownMemory &yes) {
  if (!yes.is_reached) return;
  if (!is_reached) {
    *this = yes;
    return;
  }
  KnownMemory other = yes;
  for (const auto &[storage, known] : other.storages_) storages_[storage];
  for (auto &[storage, known] : storages_) {
    if (known == other.storages_[storage]) continue;
    other.drop(storage, [&](const Cell &cell) { return !has(cell.address, cell.type); });
    drop(storage, [&](const Cell &cell) { return !other.has(cell.address, cell.type); });
    for (Cell &cell : known.cells)
      cell.value = symbols_->choice(condition, other.read(cell.address, cell.type), cell.value);
    if (other.contents(storage) != contents(storage))
      known.contents =
          symbols_->operation("either", {condition, other.contents(storage), contents(storage)});
  }
}

} // namespace spillway
