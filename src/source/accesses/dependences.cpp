#include "source/accesses/dependences.h"

#include "source/other_builds.h"
#include "support/error.h"

namespace spillway {
namespace {

using namespace clang;

/// Without the terms that can only lower it.
Polynomial at_most(const Symbols &symbols, const Polynomial &value) {
  Polynomial rest = value;
  for (const Polynomial::Term &term : value.terms())
    if (!term.factors.empty() && is_never_negative(symbols, Polynomial(term) * -1))
      rest = rest - Polynomial(term);
  return rest;
}

/// An address in a loop: start + stride * trip + the steps of the loops within.
struct Walk {
  Polynomial start;
  Polynomial stride;
  std::vector<Polynomial> inner_strides;
  Polynomial reach; ///< the most that the loops within add, if they are counted
  bool is_bounded = true;
};

class TripChecker {
public:
  TripChecker(const Accesses &accesses, const Loop &loop,
              llvm::function_ref<bool(const Polynomial &)> is_own)
      : accesses_(accesses), symbols_(accesses.symbols), loop_(loop),
        number_(accesses.number_of(loop)), inside_(accesses.in(loop.accesses)), is_own_(is_own) {}

  IndependentTrips check() {
    const auto counter = counter_of(accesses_, loop_, true);
    if (!loop_.is_regular) refuse("may end early, or tests after each trip");
    for (const Access &access : inside_) check_kind(access);
    if (!counter) refuse("does not count up to a bound that it leaves alone");
    found_.counter = *counter;
    sort_variables();
    for (const Reduction &reduction : found_.reductions) {
      require_unobserved(*reduction.variable, reduction);
      for (const Carried *payload : reduction.payloads) require_unobserved(*payload, reduction);
    }
    for (const Access &written : inside_)
      if (written.changes_memory() && !is_own(written)) {
        found_.stores = true;
        for (const Access &other : inside_)
          if (other.touches_memory() && !is_own(other)) check_pair(written, other);
      }
    return found_;
  }

private:
  [[noreturn]] void refuse(const std::string &what) const {
    throw Refusal("the loop at line {} {}", accesses_.line_of(loop_.site), what);
  }

  bool is_own(const Polynomial &address) const {
    const SymbolId storage = symbols_.storage_of(address);
    return storage >= 0 &&
           (accesses_.storages.at(storage).kind == Storage::local || (is_own_ && is_own_(address)));
  }
  bool is_own(const Access &access) const { return is_own(access.address); }

  void check_kind(const Access &access) {
    if (access.kind == Access::opaque) refuse("has " + access.name);
    if (access.kind == Access::barrier || access.kind == Access::collective)
      refuse("has a barrier or a warp operation");
    if (access.kind != Access::atomic) return;
    if (access.is_used || !atomic_fold(access.name)) refuse("depends on the order of its atomics");
    found_.has_float_atomics |= access.depends_on_order;
  }

  bool is_read_in_a_trip(const Carried &one) const {
    return llvm::any_of(inside_, [&](const Access &access) {
      return access.kind == Access::read && access.storage == symbols_.storage_of(one.address) &&
             symbols_.depends_on(access.value, one.symbol);
    });
  }

  bool is_read_afterwards(const Carried &one) const {
    const SymbolId storage = symbols_.storage_of(one.address);
    return accesses_.storages.at(storage).kind != Storage::local ||
           llvm::any_of(accesses_.all, [&](const Access &access) {
             return access.kind == Access::read && access.storage == storage &&
                    accesses_.flows_from(
                        access.value, [&](SymbolId id, const Symbol &) { return id == one.left; });
           });
  }

  /// Each access is half of an `a[k] += x`.
  bool is_summed(const Carried &array) const {
    const Access *last = nullptr;
    for (const Access &access : inside_) {
      if (access.storage != array.address.symbol()) continue;
      for (const Polynomial &condition : accesses_.conditions(access.scope, loop_.scope))
        if (symbols_.depends_on(condition, array.symbol)) return false;
      if (last == nullptr ? access.kind != Access::read
                          : access.kind != Access::write || access.address != last->address ||
                                symbols_.depends_on(access.value - last->value, array.symbol))
        return false;
      last = last == nullptr ? &access : nullptr;
    }
    const QualType type = accesses_.storages.at(*array.address.symbol()).variable->getType();
    return last == nullptr && type->isConstantArrayType() &&
           type->getAsArrayTypeUnsafe()->getElementType()->isArithmeticType();
  }

  std::optional<Reduction> as_reduction(const Carried &one) const {
    if (one.type.isNull()) {
      const VarDecl *variable = accesses_.storages.at(*one.address.symbol()).variable;
      if (variable == nullptr || !is_summed(one)) return std::nullopt;
      return Reduction{
          &one,
          {Fold::sum},
          {},
          accesses_.ast.context.getBaseElementType(variable->getType())->isFloatingType()};
    }
    const NumberType type = number_type(accesses_.ast.context, one.type);
    const auto fold = fold_of(accesses_, one.end, one.symbol);
    if (!fold || type.kind == NumberType::other || one.type->isEnumeralType()) return std::nullopt;
    // Compared as another type, equal values may be unequal ones.
    if (fold->compared && fold->compared != type && type.bytes >= 4) return std::nullopt;
    return Reduction{&one, *fold, {}, type.kind == NumberType::floating};
  }

  void sort_variables() {
    std::vector<const Carried *> others;
    for (const Carried &one : loop_.carried) {
      if (!is_own(one.address) || one.end.symbol() == one.symbol) continue;
      const bool stays = is_read_afterwards(one);
      if (one.step && !stays)
        found_.stepped.push_back(&one);
      else if (one.step)
        refuse(fmt::format("leaves `{}` for later use", name_of(accesses_, one.address)));
      else if (!stays && !is_read_in_a_trip(one))
        continue;
      else if (const auto reduction = as_reduction(one))
        found_.reductions.push_back(*reduction);
      else
        others.push_back(&one);
    }
    // One that is set to a constant beside a minimum looks like a flag.
    for (const Carried *one : others) {
      const auto key = llvm::find_if(found_.reductions, [&](const Reduction &reduction) {
        return reduction.fold.compared && reduction.fold.keeps_first &&
               (reduction.fold.skips_nan || !reduction.is_floating) && !one->type.isNull() &&
               follows(accesses_, *one, *reduction.variable);
      });
      if (key == found_.reductions.end())
        refuse(
            fmt::format("hands `{}` from one trip to the next", name_of(accesses_, one->address)));
      key->payloads.push_back(one);
    }
  }

  /// Nothing but its own next value may depend on a partial result.
  void require_unobserved(const Carried &partial, const Reduction &reduction) const {
    const auto uses = [&](const Polynomial &value) {
      return accesses_.flows_from(
          value, [&](SymbolId id, const Symbol &) { return id == partial.symbol; },
          [&](SymbolId id, const Symbol &symbol) {
            return id != partial.symbol && symbol.kind == Symbol::carried &&
                   symbol.number <= number_;
          });
    };
    bool is_observed = uses(loop_.condition);
    for (const Carried &other : loop_.carried)
      is_observed |= &other != reduction.variable && !contains(reduction.payloads, &other) &&
                     is_kept(other) && uses(other.end);
    for (const Access &access : inside_) {
      if (access.kind == Access::assertion) is_observed |= is_asserted(partial, access);
      is_observed |= uses(access.address);
      if (access.changes_memory() && !is_own(access))
        is_observed |= uses(access.value) ||
                       llvm::any_of(accesses_.conditions(access.scope, loop_.scope), uses);
    }
    if (is_observed)
      refuse(fmt::format("uses `{}` before it is complete", name_of(accesses_, partial.address)));
  }

  bool is_kept(const Carried &one) const {
    return contains(found_.stepped, &one) ||
           llvm::any_of(found_.reductions, [&](const Reduction &reduction) {
             return reduction.variable == &one || contains(reduction.payloads, &one);
           });
  }

  bool is_asserted(const Carried &partial, const Access &assertion) const {
    const auto text =
        accesses_.ast.other_builds().text_around(assertion.site.node->getSourceRange());
    return !text || assertion.site.frame != loop_.site.frame ||
           mentions(accesses_.ast.text(*text), name_of(accesses_, partial.address));
  }

  std::optional<Walk> walk_of(const Access &access) const {
    Walk walk{access.address};
    for (int inner = accesses_.scopes[access.scope].loop;; inner = accesses_.loops[inner].parent) {
      const Loop &own = accesses_.loops[inner];
      const auto stride = walk.start.coefficient_of(own.trip);
      if (!stride || accesses_.varies_in(*stride, number_)) return std::nullopt;
      walk.start = walk.start.without(own.trip);
      if (inner == number_) {
        walk.stride = *stride;
        return accesses_.varies_in(walk.start, number_) ? std::nullopt : std::optional(walk);
      }
      if (*stride == 0) continue;
      walk.inner_strides.push_back(*stride);
      const auto counter = counter_of(accesses_, own);
      const auto each = counter && counter->stride().terms().size() == 1
                            ? stride->divided_by(counter->stride().terms()[0])
                            : std::nullopt;
      walk.is_bounded &= each.has_value();
      if (each) walk.reach = walk.reach + at_most(symbols_, *each * (counter->distance - 1));
    }
  }

  bool requires_not_negative(const Polynomial &value) {
    if (value.number() < 0 || accesses_.varies_in(value, number_)) return false;
    if (!is_never_negative(symbols_, value)) found_.premises.not_negative.insert(value);
    return true;
  }

  /// Either each trip has a stretch of its own, or each has a column of its own.
  bool never_meet(const Access &written, const Access &other) {
    const auto a = walk_of(written);
    const auto b = walk_of(other);
    if (!a || !b || a->stride != b->stride || a->stride == 0) return false;
    const Polynomial apart = a->start - b->start;
    // A loop that ends has a step of 1 or more.
    const Polynomial step = found_.counter.stride();
    const auto each =
        step.terms().size() == 1 ? a->stride.divided_by(step.terms()[0]) : std::nullopt;
    Polynomial stride = each && each->number() && !step.number() ? *each : a->stride;
    const bool goes_down =
        llvm::all_of(stride.terms(), [](auto &one) { return one.coefficient < 0; });
    if (goes_down) stride = stride * -1;
    std::vector<Polynomial> inner = a->inner_strides;
    append(inner, b->inner_strides);
    if (!apart.number()) return false;
    const bool in_columns = stride.number() && !inner.empty() && llvm::all_equal(inner) &&
                            inner[0].number().value_or(INT64_MAX) > *stride.number();
    const auto fits = [&](const Polynomial &reach_a, const Polynomial &reach_b) {
      return requires_not_negative(stride - (reach_a + apart + written.bytes)) &&
             requires_not_negative(stride - (reach_b - apart + other.bytes));
    };
    if (in_columns)
      return each && !goes_down && fits(0, 0) &&
             requires_not_negative(
                 inner[0] - at_most(symbols_, *each * (found_.counter.distance - 1)) -
                 (std::abs(*apart.number()) + std::max(written.bytes, other.bytes)));
    return a->is_bounded && b->is_bounded && fits(a->reach, b->reach) &&
           llvm::all_of(inner, [&](const Polynomial &one) { return requires_not_negative(one); });
  }

  void check_pair(const Access &written, const Access &other) {
    if (written.kind == Access::atomic && other.kind == Access::atomic &&
        atomic_fold(written.name) == atomic_fold(other.name))
      return;
    if (written.storage != other.storage || written.storage < 0)
      return found_.premises.keep_apart(accesses_, written, other);
    if (!never_meet(written, other))
      refuse(fmt::format("may touch one element of `{}` in two trips, and writes it",
                         name_of(accesses_, written.address)));
  }

  const Accesses &accesses_;
  const Symbols &symbols_;
  const Loop &loop_;
  int number_;
  ArrayRef<Access> inside_;
  llvm::function_ref<bool(const Polynomial &)> is_own_;
  IndependentTrips found_;
};

/// The host has no address of a `__device__` variable unless it asks for one.
bool is_out_of_reach(const Accesses &accesses, const Storage &storage) {
  return !storage.is_argument && !storage.variable->hasAttr<HIPManagedAttr>() &&
         !storage.variable->hasExternalStorage() &&
         llvm::none_of(accesses.ast.texts, [](const auto &file) {
           return file.second.find("GetSymbolAddress") != std::string::npos ||
                  file.second.find("__managed__") != std::string::npos;
         });
}

} // namespace

void Premises::keep_apart(const Accesses &accesses, const Access &written, const Access &other) {
  // An address that cannot be traced may be one of several, or have been stored by a kernel.
  const auto is_apart = [&](const Access &own, const Access &rest) {
    const Storage *one = accesses.storage_of(own);
    if (one == nullptr || accesses.flows_from(rest.address, [&](SymbolId id, const Symbol &) {
          return rest.storage < 0 && id == own.storage;
        }))
      return false;
    return one->kind != Storage::memory || one->is_constant || one->is_restrict ||
           (rest.storage >= 0 && is_out_of_reach(accesses, *one));
  };
  if (written.storage != other.storage && (is_apart(written, other) || is_apart(other, written)))
    return;
  // Other threads come between two atomics at an address that all of them share.
  const auto is_common = [&](const Access &access) {
    return access.kind == Access::atomic && !accesses.varies_by_thread(access.address);
  };
  if (written.kind == other.kind && (is_common(written) || is_common(other))) return;
  const auto can_be_named = [&](const Access &access) {
    return access.storage >= 0 && accesses.storage_of(access)->is_argument &&
           !accesses.symbols[access.storage].text.empty();
  };
  if (written.storage == other.storage || !can_be_named(written) || !can_be_named(other))
    throw Refusal("line {} may write what line {} touches, through pointers that the launch cannot "
                  "test",
                  accesses.line_of(written.site), accesses.line_of(other.site));
  apart.emplace(written.storage, other.storage);
}

void Premises::add(const Premises &more) {
  not_negative.insert(more.not_negative.begin(), more.not_negative.end());
  apart.insert(more.apart.begin(), more.apart.end());
}

std::optional<Counter> counter_of(const Accesses &accesses, const Loop &loop, bool takes_any) {
  const Symbol *test = accesses.symbols.only(loop.condition);
  const bool differs = takes_any && test != nullptr && test->is("!");
  if (differs) test = accesses.symbols.only(test->operands[0]);
  if (test == nullptr || !(differs ? test->is("==") : test->is("<") || test->is("<=")) ||
      (!test->type.is_integer() && (!takes_any || test->type.kind != NumberType::other)))
    return std::nullopt;
  const int number = accesses.number_of(loop);
  const bool moves_right = test->operands[1].has(loop.trip);
  const bool counts_down = moves_right && !differs;
  const Polynomial &moving = test->operands[moves_right ? 1 : 0];
  const Polynomial &bound = test->operands[moves_right ? 0 : 1];
  const Polynomial gap = ((bound - moving) * (counts_down ? -1 : 1)) + (test->is("<=") ? 1 : 0);
  if (accesses.varies_in(bound, number) || accesses.varies_in(gap.without(loop.trip), number))
    return std::nullopt;
  std::optional<Counter> found;
  for (const Carried &one : loop.carried)
    if (one.step &&
        (test->type.is_integer() ? one.type->isIntegerType() : one.type->isPointerType()) &&
        moving.coefficient_of(loop.trip) == *one.step &&
        (one.step->number() ? (*one.step->number() < 0) == counts_down : !counts_down) &&
        (!found || moving.without(loop.trip) == one.entry))
      found = {&one, gap.without(loop.trip), bound, counts_down, test->type, differs};
  return found;
}

bool IndependentTrips::depends_on_order() const {
  return has_float_atomics || llvm::any_of(reductions, std::mem_fn(&Reduction::depends_on_order));
}

IndependentTrips independent_trips(const Accesses &accesses, const Loop &loop,
                                   llvm::function_ref<bool(const Polynomial &)> is_own) {
  return TripChecker(accesses, loop, is_own).check();
}

std::optional<Fold::Kind> atomic_fold(const std::string &name) {
  static const std::map<std::string_view, Fold::Kind> kinds{
      {"add", Fold::sum},     {"sub", Fold::sum},   {"min", Fold::minimum}, {"max", Fold::maximum},
      {"and", Fold::bit_and}, {"or", Fold::bit_or}, {"xor", Fold::bit_xor}};
  if (name == "atomic_inc" || name == "atomic_dec") return Fold::sum; // OpenCL's do not wrap
  const std::string lower = lower_case(name);
  const auto parts = match("^atom(ic)?_?([a-z]+)$", lower);
  return !parts.empty() && kinds.contains(parts[2]) ? std::optional(kinds.at(parts[2]))
                                                    : std::nullopt;
}

bool is_never_negative(const Symbols &symbols, const Polynomial &value) {
  int64_t least = 0;
  for (const Polynomial::Term &term : value.terms()) {
    bool may_be_zero = false;
    for (const SymbolId id : term.factors) {
      const Symbol &symbol = symbols[id];
      const bool is_index =
          symbol.kind == Symbol::builtin || symbol.kind == Symbol::trip ||
          (symbol.type.kind == NumberType::is_unsigned && symbol.type.bytes <= 4 &&
           (symbol.kind == Symbol::argument || symbol.kind == Symbol::load));
      if (term.coefficient < 0 || !is_index) return false;
      may_be_zero |=
          symbol.kind != Symbol::builtin || id < Symbols::id_of(Coordinate::block_size, 0);
    }
    least += may_be_zero ? 0 : term.coefficient;
  }
  return least >= 0;
}

std::string name_of(const Accesses &accesses, const Polynomial &address) {
  const SymbolId id = accesses.symbols.storage_of(address);
  if (id < 0) return "memory";
  const Storage &storage = accesses.storages.at(id);
  if (storage.is_argument && !accesses.symbols[id].text.empty()) return accesses.symbols[id].text;
  return storage.variable != nullptr ? storage.variable->getNameAsString() : "a temporary";
}

} // namespace spillway
