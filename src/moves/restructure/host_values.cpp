#include "moves/restructure/host_values.h"

#include <numeric>

namespace spillway {
namespace {

Formula argument_of(const Symbol &symbol) {
  return Formula::argument(symbol.text,
                           {static_cast<int>(symbol.number), static_cast<int>(symbol.offset),
                            symbol.type.bytes, symbol.type.kind == NumberType::is_signed});
}

} // namespace

bool HostValues::has(SymbolId id) const {
  const Symbol &symbol = symbols_[id];
  if (symbol.kind == Symbol::builtin) return id >= Symbols::id_of(Coordinate::block_size, 0);
  if (symbol.kind == Symbol::argument) return !symbol.text.empty() && symbol.type.is_integer();
  if (symbol.kind == Symbol::constant) // the launcher's own parameters would hide these
    return !contains(std::array{"", "grid", "block", "shared", "stream"}, symbol.text);
  // Its operands may have wrapped in the kernel, unless they are tested to be small.
  return (symbol.is("/") || symbol.is("%")) && symbol.type.is_integer() &&
         llvm::all_of(symbol.operands, [&](const Polynomial &operand) { return has(operand); });
}

bool HostValues::has(const Polynomial &value) const {
  return llvm::all_of(value.terms(), [&](const Polynomial::Term &term) {
    return llvm::all_of(term.factors, [&](SymbolId id) { return has(id); });
  });
}

std::optional<Formula> HostValues::formula(SymbolId id) {
  if (!has(id)) return std::nullopt;
  const Symbol &symbol = symbols_[id];
  const int dimension = static_cast<int>(symbol.offset);
  if (symbol.kind == Symbol::argument) return argument_of(symbol);
  if (symbol.kind == Symbol::constant) return Formula::constant(symbol.text, symbol.number);
  if (symbol.kind == Symbol::builtin &&
      static_cast<Coordinate>(symbol.number) == Coordinate::block_size)
    return request_.fixes_block ? Formula(launch_.geometry.block.at(dimension))
                                : Formula::block(dimension).wide();
  if (symbol.kind == Symbol::builtin)
    return (request_.grid && dimension == 0 ? *request_.grid : Formula::grid(dimension)).wide();
  std::array<Formula, 2> parts;
  for (size_t i = 0; i < 2; ++i) {
    parts.at(i) = *formula(symbol.operands[i]);
    append(request_.tests,
           {Formula::operation(">", parts.at(i), 0), is_below(parts.at(i), int64_t{1} << 31)});
  }
  return Formula::operation(symbol.text, parts[0], parts[1]);
}

std::optional<Formula> HostValues::formula(const Polynomial &value) {
  if (!has(value)) return std::nullopt;
  std::array<Formula, 2> sums; // of the positive terms, and of the negative ones
  for (const Polynomial::Term &term : llvm::reverse(value.terms())) {
    Formula product = 1;
    for (const SymbolId id : term.factors) product = product * *formula(id);
    Formula &sum = sums.at(term.coefficient < 0 ? 1 : 0);
    sum = sum + (product * std::abs(term.coefficient));
  }
  return Formula::operation("-", sums[0], sums[1]);
}

std::optional<Formula> HostValues::is_not_negative(const Polynomial &value) {
  int64_t common = 0;
  for (const Polynomial::Term &term : value.terms()) common = std::gcd(common, term.coefficient);
  std::array<Polynomial, 2> sides;
  for (Polynomial::Term term : value.terms()) {
    Polynomial &side = sides.at(term.coefficient < 0 ? 1 : 0);
    term.coefficient = std::abs(term.coefficient / common);
    side = side + Polynomial(term);
  }
  const auto more = formula(sides[0]);
  const auto less = formula(sides[1]);
  if (!more || !less) return std::nullopt;
  // A test of an unsigned number against 0 draws a warning.
  return less->number() == 0 ? Formula::operation(">", *more, 0) : is_at_least(*more, *less);
}

std::optional<int64_t> HostValues::typical(SymbolId id, const Symbol &symbol) const {
  if (symbol.kind == Symbol::constant) return symbol.number;
  if (symbol.kind == Symbol::trip) return 0;
  if (symbol.kind == Symbol::storage) return int64_t{id} << 40;
  if (symbol.kind == Symbol::argument && symbol.type.is_integer())
    return argument_of(symbol).value_in(launch_);
  if (symbol.kind != Symbol::builtin) return std::nullopt;
  const int64_t block = launch_.geometry.block.at(symbol.offset);
  const int64_t grid = launch_.geometry.grid.at(symbol.offset);
  return std::array{block / 3, grid / 3, block, grid}.at(symbol.number);
}

std::optional<int64_t> HostValues::typical(const Polynomial &value) const {
  return symbols_.evaluate(value, [&](SymbolId id, const Symbol &one) { return typical(id, one); });
}

std::optional<int64_t> HostValues::stride(const Polynomial &address, SymbolId symbol,
                                          int64_t by) const {
  constexpr int64_t any_number = 1000;
  const auto at = [&](int64_t shift) {
    return symbols_.evaluate(
        address, [&](SymbolId id, const Symbol &one) -> std::optional<int64_t> {
          if (const auto known = typical(id, one)) return *known + (id == symbol ? shift : 0);
          const bool moves =
              accesses_.flows_from(Polynomial::of(id), [&](SymbolId source, const Symbol &) {
                return source == symbol;
              });
          return moves ? std::nullopt : std::optional(any_number);
        });
  };
  // An index that is decoded jumps at the end of a row.
  std::optional<int64_t> least;
  for (const int64_t from : {int64_t{0}, by})
    if (const auto a = at(from), b = at(from + by); a && b)
      least = std::min(least.value_or(INT64_MAX), std::abs(*b - *a));
  return least;
}

bool HostValues::runs_along(const Access &access, SymbolId symbol, int64_t by) const {
  constexpr int64_t sector = 32;
  const auto step = stride(access.address, symbol, by);
  return step > 0 && step < sector;
}

} // namespace spillway
