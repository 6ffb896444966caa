// Sums of products of symbols, with integer coefficients. Every value of the analysis is one.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <optional>
#include <vector>

namespace spillway {

using SymbolId = int;

class Polynomial {
public:
  struct Term {
    llvm::SmallVector<SymbolId, 3> factors; ///< in order
    int64_t coefficient = 1;

    bool operator==(const Term &) const = default;
    bool operator<(const Term &other) const {
      return std::tie(factors, coefficient) < std::tie(other.factors, other.coefficient);
    }
  };

  Polynomial() = default;
  Polynomial(int64_t number);
  explicit Polynomial(Term term);
  static Polynomial of(SymbolId symbol) { return Polynomial(Term{{symbol}}); }

  const std::vector<Term> &terms() const { return terms_; }
  std::optional<int64_t> number() const;
  /// Set if it is just that symbol.
  std::optional<SymbolId> symbol() const;
  bool has(SymbolId symbol) const;
  /// What multiplies a symbol. Nothing if a term has it twice.
  std::optional<Polynomial> coefficient_of(SymbolId symbol) const;
  /// Its value where the symbol is 0.
  Polynomial without(SymbolId symbol) const;
  /// The terms that both have.
  Polynomial common_with(const Polynomial &other) const;
  /// Nothing unless that leaves no remainder in any term.
  std::optional<Polynomial> divided_by(const Term &divisor) const;

  friend Polynomial operator+(Polynomial a, const Polynomial &b);
  friend Polynomial operator*(const Polynomial &a, const Polynomial &b);
  friend Polynomial operator-(const Polynomial &a, const Polynomial &b) { return a + (b * -1); }
  bool operator==(const Polynomial &) const = default;
  bool operator<(const Polynomial &other) const { return terms_ < other.terms_; }

private:
  void add(const Term &term);

  std::vector<Term> terms_; ///< in order of their factors, and none is 0
};

} // namespace spillway
