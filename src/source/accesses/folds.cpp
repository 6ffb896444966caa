#include "source/accesses/folds.h"

namespace spillway {
namespace {

class FoldReader {
public:
  FoldReader(const Accesses &accesses, SymbolId start)
      : accesses_(accesses), symbols_(accesses.symbols), start_(start) {}

  std::optional<Fold> of(const Polynomial &value) const {
    std::optional<SymbolId> own;
    for (const Polynomial::Term &term : value.terms()) {
      if (!has_start(Polynomial(term))) continue;
      if (own || !Polynomial(term).symbol()) return std::nullopt;
      own = term.factors[0];
    }
    const auto inner = own ? of_symbol(*own) : std::nullopt;
    return inner && value.terms().size() > 1 ? inner->with({Fold::sum}) : inner;
  }

private:
  bool has_start(const Polynomial &value) const { return symbols_.depends_on(value, start_); }

  static std::optional<Fold> both(const std::optional<Fold> &a, const std::optional<Fold> &b) {
    return a && b ? a->with(*b) : std::nullopt;
  }

  std::optional<Fold> of_symbol(SymbolId id) const {
    const Symbol &symbol = symbols_[id];
    if (id == start_) return Fold{};
    if (symbol.kind == Symbol::choice) return of_choice(symbol.operands);
    if (symbol.kind == Symbol::left) {
      const Carried &inner = accesses_.carried_by(symbol);
      if (has_start(inner.end) || has_start(symbol.operands[3]) ||
          symbols_.depends_on(symbol.operands[3], inner.symbol))
        return std::nullopt;
      return both(of(inner.entry), FoldReader(accesses_, inner.symbol).of(inner.end));
    }
    if (symbol.is("round")) {
      const auto inner = of(symbol.operands[0]);
      return inner && inner->compared ? std::nullopt : inner;
    }
    static const std::map<std::string_view, Fold::Kind> kinds{
        {"min", Fold::minimum}, {"max", Fold::maximum}, {"&", Fold::bit_and}, {"&&", Fold::bit_and},
        {"|", Fold::bit_or},    {"||", Fold::bit_or},   {"^", Fold::bit_xor}, {"*", Fold::product}};
    if (symbol.kind != Symbol::operation || !kinds.contains(symbol.text) ||
        symbol.operands.size() != 2 ||
        has_start(symbol.operands[0]) == has_start(symbol.operands[1]))
      return std::nullopt;
    Fold own{kinds.at(symbol.text)};
    if (symbol.type.is_integer() && (symbol.is("min") || symbol.is("max")))
      own.compared = symbol.type;
    return both(of(symbol.operands[has_start(symbol.operands[0]) ? 0 : 1]), own);
  }

  std::optional<Fold> of_arm(const Polynomial &arm) const {
    const auto number = arm.number();
    return number ? Fold{.kind = Fold::flag, .raised = *number} : of(arm);
  }

  std::optional<Fold> of_choice(const std::vector<Polynomial> &parts) const {
    if (!has_start(parts[0])) return both(of_arm(parts[1]), of_arm(parts[2]));
    const bool fresh_if_true = has_start(parts[2]);
    const Polynomial &old = parts[fresh_if_true ? 2 : 1];
    const Polynomial &fresh = parts[fresh_if_true ? 1 : 2];
    std::vector<Polynomial> tests = conjuncts(symbols_, parts[0]);
    if (fresh_if_true) std::erase_if(tests, [&](const Polynomial &one) { return !has_start(one); });
    if (tests.size() != 1 || has_start(fresh)) return std::nullopt;
    return both(of(old), comparison_fold(symbols_, tests[0], old, fresh, fresh_if_true));
  }

  const Accesses &accesses_;
  const Symbols &symbols_;
  SymbolId start_;
};

bool mirrors(const Accesses &accesses, const Polynomial &payload, SymbolId old_payload,
             const Polynomial &key, SymbolId old_key) {
  const Symbols &symbols = accesses.symbols;
  if (key.symbol() == old_key) return payload.symbol() == old_payload;
  if (!symbols.depends_on(key, old_key))
    return !symbols.depends_on(payload, old_key) && !symbols.depends_on(payload, old_payload);
  const Symbol *own = symbols.only(payload);
  const Symbol *other = symbols.only(key);
  if (own == nullptr || other == nullptr || own->kind != other->kind) return false;
  const auto mirror = [&](size_t part) {
    return mirrors(accesses, own->operands[part], old_payload, other->operands[part], old_key);
  };
  if (own->kind == Symbol::choice)
    return own->operands[0] == other->operands[0] && mirror(1) && mirror(2);
  return own->kind == Symbol::left && own->number == other->number && mirror(1) &&
         !symbols.depends_on(own->operands[2], old_key) &&
         !symbols.depends_on(own->operands[2], old_payload) &&
         follows(accesses, accesses.carried_by(*own), accesses.carried_by(*other));
}

} // namespace

std::optional<Fold> Fold::with(const Fold &other) const {
  if (kind == unchanged || other.kind == unchanged) return kind == unchanged ? other : *this;
  if (kind != other.kind || raised != other.raised ||
      (compared && other.compared && compared != other.compared))
    return std::nullopt;
  const bool is_mixed = compared.has_value() != other.compared.has_value();
  return Fold{kind, compared ? compared : other.compared,
              keeps_first && other.keeps_first && !is_mixed, skips_nan && other.skips_nan, raised};
}

std::optional<Fold> fold_of(const Accesses &accesses, const Polynomial &value, SymbolId start) {
  return FoldReader(accesses, start).of(value);
}

std::optional<Fold> comparison_fold(const Symbols &symbols, const Polynomial &condition,
                                    const Polynomial &old, const Polynomial &fresh,
                                    bool fresh_if_true) {
  const Symbol *test = symbols.only(condition);
  if (test != nullptr && test->is("!"))
    return comparison_fold(symbols, test->operands[0], old, fresh, !fresh_if_true);
  if (test == nullptr || !(test->is("<") || test->is("<=")) ||
      !std::ranges::is_permutation(test->operands, std::array{old, fresh}))
    return std::nullopt;
  return Fold{.kind = (test->operands[0] == fresh) == fresh_if_true ? Fold::minimum : Fold::maximum,
              .compared = test->type,
              .keeps_first = test->is("<") == fresh_if_true,
              .skips_nan = fresh_if_true};
}

bool follows(const Accesses &accesses, const Carried &payload, const Carried &key) {
  return mirrors(accesses, payload.end, payload.symbol, key.end, key.symbol);
}

std::vector<Polynomial> conjuncts(const Symbols &symbols, const Polynomial &condition) {
  const Symbol *test = symbols.only(condition);
  if (test == nullptr || !test->is("&&")) return {condition};
  std::vector<Polynomial> all = conjuncts(symbols, test->operands[0]);
  append(all, conjuncts(symbols, test->operands[1]));
  return all;
}

} // namespace spillway
