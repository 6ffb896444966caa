// What polynomials are made of. Equal computations get one symbol, so equal polynomials are equal
// values.
#pragma once

#include "source/accesses/polynomial.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <array>
#include <map>
#include <string>

namespace spillway {

enum class Coordinate { thread, block, block_size, grid_size };

constexpr std::array builtin_names{"threadIdx", "blockIdx", "blockDim", "gridDim"};

struct NumberType {
  enum Kind { other, is_signed, is_unsigned, floating };
  Kind kind = other;
  int bytes = 0;

  bool is_integer() const { return kind == is_signed || kind == is_unsigned; }
  auto operator<=>(const NumberType &) const = default;
};

struct Symbol {
  enum Kind {
    builtin,   ///< `number` is the Coordinate, and `offset` the dimension
    argument,  ///< bytes of the kernel's parameter `number`; `text` names them, if anything can
    constant,  ///< a macro, a constant or a template's parameter, which is `number` in this build
    storage,   ///< the address of a variable, or a pointer that the kernel is given
    trip,      ///< how many trips the loop `number` has made
    carried,   ///< what lies at an address when a trip of that loop starts
    left,      ///< what the loop leaves there: of `carried`, the entry, a trip's end and the test
    load,      ///< of the contents of a storage, an address, and the stores that may reach it
    operation, ///< `text` is an operator or a function
    choice,    ///< of a condition, and the values if it holds and if not
    unknown,
  };
  Kind kind = unknown;
  int64_t number = 0;
  int64_t offset = 0;
  std::string text;
  NumberType type;
  std::vector<Polynomial> operands;

  bool is(std::string_view name) const { return kind == operation && text == name; }
  bool operator<(const Symbol &other) const {
    return std::tie(kind, number, offset, text, type, operands) <
           std::tie(other.kind, other.number, other.offset, other.text, other.type, other.operands);
  }
};

class Symbols {
public:
  using Test = llvm::function_ref<bool(SymbolId, const Symbol &)>;
  /// The value of a symbol that is no operation and no choice, if it is known.
  using Values = llvm::function_ref<std::optional<int64_t>(SymbolId, const Symbol &)>;

  Symbols();
  Symbols(const Symbols &) = delete;

  const Symbol &operator[](SymbolId id) const { return *all_[id]; }
  /// Null unless the value is a single symbol.
  const Symbol *only(const Polynomial &value) const;
  static SymbolId id_of(Coordinate builtin, int dimension) {
    return (3 * static_cast<int>(builtin)) + dimension;
  }
  static Polynomial of(Coordinate builtin, int dimension) {
    return Polynomial::of(id_of(builtin, dimension));
  }

  Polynomial make(Symbol symbol);
  Polynomial operation(std::string name, std::vector<Polynomial> operands, NumberType type = {});
  /// What both values have is kept outside: `x + (c ? a : 0)`.
  Polynomial choice(const Polynomial &condition, const Polynomial &yes, const Polynomial &no);
  Polynomial negation(const Polynomial &condition);
  Polynomial conjunction(const Polynomial &a, const Polynomial &b);

  /// Whether a symbol of the value passes the test, or one that such a symbol is made of. Those
  /// that pass `is_closed` are not looked into.
  bool any(const Polynomial &value, Test test, Test is_closed = nullptr) const;
  bool depends_on(const Polynomial &value, SymbolId source) const;
  /// The storage that an address lies in; -1 if that is not known.
  SymbolId storage_of(const Polynomial &address) const;
  /// For integers that do not wrap.
  std::optional<int64_t> evaluate(const Polynomial &value, Values values) const;

private:
  std::optional<int64_t> evaluate(SymbolId id, Values values) const;

  std::map<Symbol, SymbolId> ids_;
  std::vector<const Symbol *> all_;
};

/// An integer operation on known numbers. Nothing for any other, and for a division by 0.
std::optional<int64_t> computed(std::string_view operation, llvm::ArrayRef<int64_t> operands);

} // namespace spillway
