#include "moves/restructure/magnitude.h"

#include <cmath>

namespace spillway {
namespace {

using Magnitude = Magnitudes::Magnitude;

Magnitude number(double size) { return {{{}, size}}; }

/// Either adds them, or gives what is as large as each.
std::optional<Magnitude> joined(std::optional<Magnitude> a, const std::optional<Magnitude> &b,
                                bool adds = true) {
  if (!a || !b) return std::nullopt;
  for (const auto &[powers, factor] : *b)
    (*a)[powers] = adds ? (*a)[powers] + factor : std::max((*a)[powers], factor);
  return a;
}

std::optional<Magnitude> times(const std::optional<Magnitude> &a,
                               const std::optional<Magnitude> &b) {
  if (!a || !b) return std::nullopt;
  Magnitude product;
  for (const auto &[first, factor] : *a)
    for (const auto &[second, other] : *b) {
      std::map<SymbolId, int> powers = first;
      for (const auto &[id, power] : second) powers[id] += power;
      std::erase_if(powers, [](const auto &one) { return one.second == 0; });
      product[powers] += factor * other;
    }
  return product;
}

/// With all symbols 1 or more, `a` is never above `b`.
bool is_below(const std::map<SymbolId, int> &a, const std::map<SymbolId, int> &b) {
  const auto power = [](const auto &all, SymbolId id) { return all.contains(id) ? all.at(id) : 0; };
  const auto holds = [&](const auto &one) { return power(a, one.first) <= power(b, one.first); };
  return llvm::all_of(a, holds) && llvm::all_of(b, holds);
}

} // namespace

bool Magnitudes::is_positive(SymbolId id) const {
  const Symbol &symbol = symbols_[id];
  return symbol.kind != Symbol::operation && kernel_.host.has(Polynomial::of(id)) &&
         kernel_.host.typical(Polynomial::of(id)) > 0;
}

std::optional<Magnitude> Magnitudes::of(SymbolId id) const {
  const Symbol &symbol = symbols_[id];
  const std::vector<Polynomial> &parts = symbol.operands;
  if (is_positive(id)) return Magnitude{{{{id, 1}}, 1}};
  if (symbol.kind == Symbol::builtin) return of(id + Symbols::id_of(Coordinate::block_size, 0));
  if (symbol.type.is_integer() && symbol.type.bytes <= 2 &&
      (symbol.kind == Symbol::load || symbol.is("convert")))
    return number(std::pow(2, 8 * symbol.type.bytes));
  if (symbol.kind == Symbol::choice) return joined(of(parts[1]), of(parts[2]), false);
  if (!symbol.type.is_integer()) return std::nullopt;
  if (symbol.is("min") || symbol.is("max")) return joined(of(parts[0]), of(parts[1]), false);
  if (symbol.is("<") || symbol.is("<=") || symbol.is("==")) return number(1);
  // As an unsigned number, one below 0 is a huge one.
  if (parts.size() != 2 || (symbol.type.kind == NumberType::is_unsigned &&
                            !(is_never_negative(parts[0]) && is_never_negative(parts[1]))))
    return std::nullopt;
  if (symbol.is("%")) return of(parts[1]);
  if (symbol.is(">>") || (symbol.is("&") && is_never_negative(parts[0]))) return of(parts[0]);
  if (!symbol.is("/")) return std::nullopt;
  if (parts[1].terms().size() != 1 ||
      !llvm::all_of(parts[1].terms()[0].factors, [&](SymbolId one) { return is_positive(one); }))
    return of(parts[0]);
  std::map<SymbolId, int> inverse;
  for (const SymbolId factor : parts[1].terms()[0].factors) --inverse[factor];
  return times(
      of(parts[0]),
      Magnitude{{inverse, 1 / std::abs(static_cast<double>(parts[1].terms()[0].coefficient))}});
}

std::optional<Magnitude> Magnitudes::of(const Polynomial::Term &term) const {
  const auto trip =
      llvm::find_if(term.factors, [&](SymbolId id) { return symbols_[id].kind == Symbol::trip; });
  if (trip == term.factors.end()) {
    std::optional<Magnitude> product = number(std::abs(static_cast<double>(term.coefficient)));
    for (const SymbolId id : term.factors) product = times(product, of(id));
    return product;
  }
  // trip * step is below the distance, until the last step.
  const auto counter =
      counter_of(kernel_.accesses, kernel_.accesses.loops.at(symbols_[*trip].number));
  if (!counter || counter->stride().terms().size() != 1) return std::nullopt;
  const Polynomial rest = *Polynomial(term).divided_by({{*trip}});
  const auto each = rest.divided_by(counter->stride().terms()[0]);
  return times(of(each.value_or(rest)),
               joined(of(counter->distance), each ? of(counter->stride()) : number(1)));
}

std::optional<Magnitude> Magnitudes::of(const Polynomial &value) const {
  std::optional<Magnitude> sum = Magnitude{};
  for (const Polynomial::Term &term : value.terms()) sum = joined(sum, of(term));
  return sum;
}

bool Magnitudes::is_never_negative(SymbolId id) const {
  const Symbol &symbol = symbols_[id];
  if (symbol.kind == Symbol::builtin || symbol.kind == Symbol::trip || is_positive(id)) return true;
  if (symbol.kind == Symbol::load || symbol.is("convert"))
    return symbol.type.kind == NumberType::is_unsigned && symbol.type.bytes <= 2;
  if (symbol.kind != Symbol::choice &&
      !contains(std::array{"/", "%", ">>", "&", "min", "max"}, symbol.text))
    return false;
  return llvm::all_of(llvm::drop_begin(symbol.operands, symbol.kind == Symbol::choice ? 1 : 0),
                      [&](const Polynomial &part) { return is_never_negative(part); });
}

bool Magnitudes::is_never_negative(const Polynomial &value) const {
  int64_t least = 0;
  for (const Polynomial::Term &term : value.terms()) {
    if (!term.factors.empty() &&
        (term.coefficient < 0 ||
         !llvm::all_of(term.factors, [&](SymbolId id) { return is_never_negative(id); })))
      return false;
    if (llvm::all_of(term.factors, [&](SymbolId id) { return is_positive(id); }))
      least += term.coefficient;
  }
  return least >= 0;
}

void Magnitudes::test(const std::vector<Polynomial> &values, int64_t limit) {
  std::vector<Magnitude> bounds;
  std::set<SymbolId> assumed;
  for (const Polynomial &value : values) {
    bounds.push_back(*of(value));
    const auto note = [&](SymbolId id, const Symbol &symbol) {
      if (symbol.kind != Symbol::builtin && is_positive(id)) assumed.insert(id);
      return false;
    };
    symbols_.any(value, note);
    for (const auto &[powers, factor] : bounds.back())
      for (const auto &[id, power] : powers) note(id, symbols_[id]);
  }
  // One short sum, of the products that no other is above, serves for all.
  std::set<std::map<SymbolId, int>> largest;
  for (const Magnitude &bound : bounds)
    for (const auto &[powers, factor] : bound) largest.insert(powers);
  for (const auto all = largest; const auto &powers : all)
    if (llvm::any_of(all,
                     [&](const auto &other) { return other != powers && is_below(powers, other); }))
      largest.erase(powers);
  std::optional<Magnitude> sum = Magnitude{};
  for (const Magnitude &bound : bounds) {
    Magnitude own;
    for (const auto &[powers, factor] : bound)
      own[*llvm::find_if(largest, [&](const auto &other) { return is_below(powers, other); })] +=
          factor;
    sum = joined(sum, own, false);
  }
  for (const SymbolId id : assumed)
    kernel_.test(Formula::operation(">", *kernel_.host.formula(id), 0));
  Formula total = 0;
  for (const auto &[powers, factor] : *sum) {
    Formula product = Formula(static_cast<int64_t>(std::ceil(factor))).real();
    for (const bool divides : {false, true})
      for (const auto &[id, power] : powers)
        for (int i = 0; (power < 0) == divides && i < std::abs(power); ++i)
          product =
              divides ? product / *kernel_.host.formula(id) : product * *kernel_.host.formula(id);
    total = total + product;
  }
  kernel_.test(spillway::is_below(total, limit));
}

} // namespace spillway
