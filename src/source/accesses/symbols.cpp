#include "source/accesses/symbols.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringSwitch.h>

namespace spillway {

Symbols::Symbols() {
  for (int builtin = 0; builtin < std::ssize(builtin_names); ++builtin)
    for (int dimension = 0; dimension < 3; ++dimension) make({Symbol::builtin, builtin, dimension});
}

const Symbol *Symbols::only(const Polynomial &value) const {
  const auto id = value.symbol();
  return id ? all_[*id] : nullptr;
}

Polynomial Symbols::make(Symbol symbol) {
  const auto [known, is_new] = ids_.try_emplace(std::move(symbol), all_.size());
  if (is_new) all_.push_back(&known->first);
  return Polynomial::of(known->second);
}

Polynomial Symbols::operation(std::string name, std::vector<Polynomial> operands, NumberType type) {
  llvm::SmallVector<int64_t, 2> numbers;
  for (const Polynomial &operand : operands)
    if (const auto number = operand.number(); number && *number >= 0) numbers.push_back(*number);
  if (numbers.size() == operands.size() && type.kind != NumberType::floating)
    if (const auto number = computed(name, numbers)) return *number;
  return make({.kind = Symbol::operation,
               .text = std::move(name),
               .type = type,
               .operands = std::move(operands)});
}

Polynomial Symbols::choice(const Polynomial &condition, const Polynomial &yes,
                           const Polynomial &no) {
  if (const auto known = condition.number()) return *known != 0 ? yes : no;
  if (yes == no) return yes;
  if (const Symbol *test = only(condition); test != nullptr && test->is("!"))
    return choice(test->operands[0], no, yes);
  // A minimum is known by the arms that its condition compares.
  const Symbol *test = only(condition);
  const bool compares_arms = test != nullptr && test->kind == Symbol::operation &&
                             std::ranges::is_permutation(test->operands, std::array{yes, no});
  const Polynomial common = compares_arms ? Polynomial() : yes.common_with(no);
  return common +
         make({.kind = Symbol::choice, .operands = {condition, yes - common, no - common}});
}

Polynomial Symbols::negation(const Polynomial &condition) {
  const Symbol *test = only(condition);
  return test != nullptr && test->is("!") ? test->operands[0] : operation("!", {condition});
}

Polynomial Symbols::conjunction(const Polynomial &a, const Polynomial &b) {
  if (const auto known = a.number()) return *known != 0 ? b : a;
  if (const auto known = b.number()) return *known != 0 ? a : b;
  return operation("&&", {a, b});
}

bool Symbols::any(const Polynomial &value, Test test, Test is_closed) const {
  llvm::SmallDenseSet<SymbolId, 32> seen;
  for (llvm::SmallVector<const Polynomial *, 32> open{&value}; !open.empty();)
    for (const Polynomial::Term &term : open.pop_back_val()->terms())
      for (const SymbolId id : term.factors) {
        if (!seen.insert(id).second || (is_closed && is_closed(id, *all_[id]))) continue;
        if (test(id, *all_[id])) return true;
        for (const Polynomial &operand : all_[id]->operands) open.push_back(&operand);
      }
  return false;
}

bool Symbols::depends_on(const Polynomial &value, SymbolId source) const {
  // A symbol is younger than all that it is made of.
  return any(
      value, [&](SymbolId id, const Symbol &) { return id == source; },
      [&](SymbolId id, const Symbol &) { return id < source; });
}

SymbolId Symbols::storage_of(const Polynomial &address) const {
  SymbolId found = -1;
  for (const Polynomial::Term &term : address.terms())
    for (const SymbolId id : term.factors) {
      if (all_[id]->kind != Symbol::storage) continue;
      if (found >= 0 || term.factors.size() > 1 || term.coefficient != 1) return -1;
      found = id;
    }
  return found;
}

std::optional<int64_t> Symbols::evaluate(const Polynomial &value, Values values) const {
  int64_t sum = 0;
  for (const Polynomial::Term &term : value.terms()) {
    int64_t product = term.coefficient;
    for (const SymbolId id : term.factors)
      if (const auto factor = evaluate(id, values);
          !factor || __builtin_mul_overflow(product, *factor, &product))
        return std::nullopt;
    if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
  }
  return sum;
}

std::optional<int64_t> Symbols::evaluate(SymbolId id, Values values) const {
  const Symbol &symbol = *all_[id];
  if (symbol.kind != Symbol::operation && symbol.kind != Symbol::choice) return values(id, symbol);
  if (symbol.type.kind == NumberType::floating || symbol.operands.empty()) return std::nullopt;
  llvm::SmallVector<int64_t, 2> numbers;
  for (const Polynomial &operand : symbol.operands) {
    const auto number = evaluate(operand, values);
    if (!number || (*number < 0 && symbol.type.kind == NumberType::is_unsigned))
      return std::nullopt;
    if (symbol.kind == Symbol::choice)
      return evaluate(symbol.operands[*number != 0 ? 1 : 2], values);
    if (symbol.is(*number != 0 ? "||" : "&&")) return *number != 0 ? 1 : 0;
    numbers.push_back(*number);
  }
  return computed(symbol.text, numbers);
}

std::optional<int64_t> computed(std::string_view operation, llvm::ArrayRef<int64_t> operands) {
  constexpr int64_t widest_shift = 31;
  if (operands.size() == 1 && operation == "!") return operands[0] == 0 ? 1 : 0;
  if (operands.size() != 2) return std::nullopt;
  const int64_t a = operands[0];
  const int64_t b = operands[1];
  if (operation == "/" || operation == "%")
    return b > 0 ? std::optional(operation == "/" ? a / b : a % b) : std::nullopt;
  if (operation == "<<" || operation == ">>")
    return b >= 0 && b <= widest_shift && a >= 0 && a <= INT32_MAX
               ? std::optional(operation == "<<" ? a << b : a >> b)
               : std::nullopt;
  return llvm::StringSwitch<std::optional<int64_t>>(operation)
      .Case("<", a < b)
      .Case("<=", a <= b)
      .Case("==", a == b)
      .Case("&&", a != 0 && b != 0)
      .Case("||", a != 0 || b != 0)
      .Case("&", a & b)
      .Case("|", a | b)
      .Case("^", a ^ b)
      .Case("min", std::min(a, b))
      .Case("max", std::max(a, b))
      .Default(std::nullopt);
}

} // namespace spillway
