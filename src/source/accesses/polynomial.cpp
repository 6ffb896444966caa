#include "source/accesses/polynomial.h"

#include <llvm/ADT/STLExtras.h>

namespace spillway {

Polynomial::Polynomial(int64_t number) { add({{}, number}); }

Polynomial::Polynomial(Term term) {
  std::ranges::sort(term.factors);
  add(term);
}

// Coefficients wrap, as those of a hash do in the kernel.
void Polynomial::add(const Term &term) {
  const auto at = std::ranges::partition_point(
      terms_, [&](const Term &own) { return own.factors < term.factors; });
  if (at == terms_.end() || at->factors != term.factors) {
    if (term.coefficient != 0) terms_.insert(at, term);
    return;
  }
  __builtin_add_overflow(at->coefficient, term.coefficient, &at->coefficient);
  if (at->coefficient == 0) terms_.erase(at);
}

std::optional<int64_t> Polynomial::number() const {
  if (terms_.empty()) return 0;
  return terms_.size() == 1 && terms_[0].factors.empty() ? std::optional(terms_[0].coefficient)
                                                         : std::nullopt;
}

std::optional<SymbolId> Polynomial::symbol() const {
  return terms_.size() == 1 && terms_[0].factors.size() == 1 && terms_[0].coefficient == 1
             ? std::optional(terms_[0].factors[0])
             : std::nullopt;
}

bool Polynomial::has(SymbolId symbol) const {
  return llvm::any_of(terms_,
                      [&](const Term &term) { return llvm::is_contained(term.factors, symbol); });
}

std::optional<Polynomial> Polynomial::coefficient_of(SymbolId symbol) const {
  const auto coefficient = (*this - without(symbol)).divided_by({{symbol}});
  return coefficient->has(symbol) ? std::nullopt : coefficient;
}

Polynomial Polynomial::without(SymbolId symbol) const {
  Polynomial rest = *this;
  std::erase_if(rest.terms_,
                [&](const Term &term) { return llvm::is_contained(term.factors, symbol); });
  return rest;
}

Polynomial Polynomial::common_with(const Polynomial &other) const {
  Polynomial common = *this;
  std::erase_if(common.terms_,
                [&](const Term &term) { return !llvm::is_contained(other.terms_, term); });
  return common;
}

std::optional<Polynomial> Polynomial::divided_by(const Term &divisor) const {
  Polynomial quotient;
  for (const Term &term : terms_) {
    if (divisor.coefficient <= 0 || term.coefficient % divisor.coefficient != 0 ||
        !std::ranges::includes(term.factors, divisor.factors))
      return std::nullopt;
    Term part{{}, term.coefficient / divisor.coefficient};
    std::ranges::set_difference(term.factors, divisor.factors, std::back_inserter(part.factors));
    quotient.add(part);
  }
  return quotient;
}

Polynomial operator+(Polynomial a, const Polynomial &b) {
  for (const Polynomial::Term &term : b.terms_) a.add(term);
  return a;
}

Polynomial operator*(const Polynomial &a, const Polynomial &b) {
  Polynomial product;
  for (const Polynomial::Term &one : a.terms_)
    for (const Polynomial::Term &other : b.terms_) {
      Polynomial::Term term;
      std::ranges::merge(one.factors, other.factors, std::back_inserter(term.factors));
      __builtin_mul_overflow(one.coefficient, other.coefficient, &term.coefficient);
      product.add(term);
    }
  return product;
}

} // namespace spillway
