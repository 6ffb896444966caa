#include "source/accesses/strided_work.h"

#include "source/accesses/access_reader.h"
#include "support/error.h"

namespace spillway {
namespace {

const SymbolId thread_x = Symbols::id_of(Coordinate::thread, 0);
const SymbolId block_x = Symbols::id_of(Coordinate::block, 0);
const SymbolId threads_x = Symbols::id_of(Coordinate::block_size, 0);
const SymbolId blocks_x = Symbols::id_of(Coordinate::grid_size, 0);

class StrideChecker {
public:
  StrideChecker(const Accesses &accesses, Among among, int threads, const Trees &trees)
      : accesses_(accesses), symbols_(accesses.symbols), among_(among), threads_(threads),
        trees_(trees) {}

  StridedWork check() {
    for (const Loop &loop : accesses_.loops)
      if (!trees_.holds(loop.accesses.first)) read_loop(loop);
    if (found_.loops.empty())
      throw Refusal("it has no loop that steps by the size of its {}",
                    among_ == Among::block ? "block" : "grid");
    for (const StridedWork::Strided &one : found_.loops)
      if (!is_impersonal(one.loop->condition)) refuse(one.loop->site);
    for (const Access &access : accesses_.all)
      if (!trees_.holds(accesses_.position_of(access))) check_access(access);
    for (const Tree &tree : trees_.all) check_tree(tree);
    if (among_ == Among::grid) check_between_loops();
    return found_;
  }

private:
  struct Turns {
    Polynomial index;
    Polynomial count;
  };

  [[noreturn]] void refuse(const Occurrence &site) const {
    throw Refusal("line {} depends on which thread runs it, or on how many there are",
                  accesses_.line_of(site));
  }

  bool is_own_element(const Polynomial &address) const {
    const int array = trees_.array_at(accesses_, address);
    return array >= 0 && address != trees_.arrays[array].origin;
  }

  bool is_block_size(const Polynomial &value) {
    const Symbol *symbol = symbols_.only(value);
    if (symbol != nullptr && symbol->kind == Symbol::constant && symbol->number == threads_) {
      found_.block_sizes.insert(*value.symbol());
      return true;
    }
    return value.symbol() == threads_x || value == threads_;
  }

  /// The same, with `blockDim.x` for what stands for that.
  Polynomial per_block(const Polynomial &value, SymbolId symbol) {
    const auto size = value.coefficient_of(symbol);
    return size && is_block_size(*size) ? *size : Polynomial();
  }

  void read_loop(const Loop &loop) {
    const auto counter = counter_of(accesses_, loop);
    if (!counter || counter->counts_down || counter->variable->entry.coefficient_of(thread_x) != 1)
      return;
    const Polynomial &entry = counter->variable->entry;
    const Polynomial &step = *counter->variable->step;
    Turns turns{Polynomial::of(thread_x), step};
    if (among_ == Among::grid) {
      const Polynomial size = per_block(entry, block_x);
      if (size == 0 || step != per_block(step, blocks_x) * Polynomial::of(blocks_x)) return;
      turns.index = turns.index + (size * Polynomial::of(block_x));
    } else if (!is_block_size(step)) {
      return;
    }
    const IndependentTrips trips = independent_trips(
        accesses_, loop, [&](const Polynomial &address) { return is_own_element(address); });
    if (trips.stepped.size() > 1) refuse(loop.site);
    turns_[accesses_.number_of(loop)] = turns;
    found_.loops.push_back({&loop, trips});
    found_.premises.add(trips.premises);
    found_.depends_on_order |= trips.has_float_atomics;
  }

  bool is_strided(int loop) const { return turns_.contains(loop); }

  int strided_loop_of(int scope) const {
    int loop = accesses_.scopes[scope].loop;
    while (loop >= 0 && !is_strided(loop)) loop = accesses_.loops[loop].parent;
    return loop;
  }

  /// With each `index + count * trip` taken out.
  Polynomial without_counters(Polynomial value) const {
    for (const auto &[loop, turns] : turns_) {
      const SymbolId trip = accesses_.loops[loop].trip;
      if (const auto times = value.coefficient_of(thread_x); times && value.has(trip))
        return value - (*times * (turns.index + (turns.count * Polynomial::of(trip)))) + *times;
    }
    return value;
  }

  /// It is the same whichever thread takes a trip. `partial` may be a part of it.
  bool is_impersonal(const Polynomial &value, bool is_first_thread = false,
                     SymbolId partial = -1) const {
    std::set<SymbolId> seen{partial};
    if (is_first_thread) seen.insert(thread_x);
    return is_impersonal(value, seen);
  }

  bool is_impersonal(const Polynomial &value, std::set<SymbolId> &seen) const {
    const Polynomial rest = without_counters(value);
    return llvm::all_of(rest.terms(), [&](const Polynomial::Term &term) {
      return llvm::all_of(term.factors, [&](SymbolId id) {
        return !seen.insert(id).second || is_impersonal(id, seen);
      });
    });
  }

  bool is_impersonal(SymbolId id, std::set<SymbolId> &seen) const {
    const Symbol &symbol = symbols_[id];
    const int loop = static_cast<int>(symbol.number);
    if (symbol.kind == Symbol::builtin)
      return id != thread_x && (among_ == Among::block || (id != block_x && id != blocks_x));
    if (symbol.kind == Symbol::trip) return !is_strided(loop);
    if (is_result(id)) return among_ == Among::block;
    if (symbol.kind == Symbol::carried || symbol.kind == Symbol::left) {
      const Carried &one = accesses_.carried_by(symbol);
      return !is_strided(loop) && is_impersonal(one.entry, seen) && is_impersonal(one.end, seen) &&
             is_impersonal(accesses_.loops[loop].condition, seen);
    }
    if (symbol.kind == Symbol::unknown) // one that is unset, or made of others
      return symbol.text != AccessReader::by_thread &&
             llvm::all_of(symbol.operands, [&](const Polynomial &part) {
               const Symbol *only = symbols_.only(part);
               return (only != nullptr && only->kind == Symbol::trip) || is_impersonal(part, seen);
             });
    if (symbol.kind == Symbol::load)
      if (const SymbolId storage = symbols_.storage_of(symbol.operands[1]);
          storage < 0 || accesses_.storages.at(storage).kind != Storage::local)
        return is_impersonal(symbol.operands[1], seen);
    return llvm::all_of(symbol.operands,
                        [&](const Polynomial &part) { return is_impersonal(part, seen); });
  }

  /// The tree whose result it is, or null.
  const Tree *tree_of(SymbolId id, int *value = nullptr) const {
    const Symbol &symbol = symbols_[id];
    const int array =
        symbol.kind == Symbol::load ? trees_.array_at(accesses_, symbol.operands[1]) : -1;
    const auto read = llvm::find_if(accesses_.all, [&](const Access &one) {
      return array >= 0 && one.kind == Access::read && one.value.symbol() == id;
    });
    const bool is_own = array >= 0 && is_own_element(symbol.operands[1]);
    if (is_own &&
        (read == accesses_.all.end() || !only_first_thread_reaches(accesses_, read->scope)))
      return nullptr;
    for (const Tree &tree : llvm::reverse(trees_.all))
      for (const auto &[number, one] : llvm::enumerate(tree.values))
        if (tree.result == id ||
            (read != accesses_.all.end() && one.array == array &&
             tree.accesses.end <= accesses_.position_of(*read) &&
             !is_written(array, {tree.accesses.end, accesses_.position_of(*read)}))) {
          if (value != nullptr) *value = static_cast<int>(number);
          return &tree;
        }
    return nullptr;
  }

  bool is_written(int array, const AccessRange &range) const {
    return llvm::any_of(accesses_.in(range), [&](const Access &one) {
      return one.changes_memory() && !trees_.holds(accesses_.position_of(one)) &&
             trees_.array_at(accesses_, one.address) == array;
    });
  }

  bool is_result(SymbolId id) const { return tree_of(id) != nullptr; }

  /// All threads' values together are the same, however the trips are shared out.
  bool is_share(const Polynomial &value, Fold::Kind kind, std::set<SymbolId> &open) {
    const bool is_idempotent = Fold{kind}.is_idempotent();
    if (value == 0 || (is_idempotent && is_impersonal(value))) return kind != Fold::product;
    if (kind != Fold::sum && !value.symbol()) return false;
    return llvm::all_of(value.terms(), [&](const Polynomial::Term &term) {
      const auto id = Polynomial(term).symbol();
      return id && (!open.insert(*id).second || is_share(*id, kind, open));
    });
  }

  bool is_share(SymbolId id, Fold::Kind kind, std::set<SymbolId> &open) {
    const Symbol &symbol = symbols_[id];
    const std::vector<Polynomial> &parts = symbol.operands;
    if (symbol.is("round")) return is_share(parts[0], kind, open);
    if (symbol.kind == Symbol::choice)
      return is_impersonal(parts[0]) && is_share(parts[1], kind, open) &&
             is_share(parts[2], kind, open);
    if (symbol.kind == Symbol::load && is_own_element(parts[1]) && !is_result(id))
      return true; // as its writes are
    if (symbol.kind != Symbol::carried && symbol.kind != Symbol::left) return false;
    const Carried &one = accesses_.carried_by(symbol);
    const int loop = static_cast<int>(symbol.number);
    if (!is_strided(loop))
      return is_impersonal(accesses_.loops[loop].condition) && is_share(one.entry, kind, open) &&
             is_share(one.end, kind, open);
    const auto &all =
        std::ranges::find(found_.loops, &accesses_.loops[loop], &StridedWork::Strided::loop)
            ->trips.reductions;
    const auto reduction = std::ranges::find(all, &one, &Reduction::variable);
    if (reduction == all.end() || reduction->fold.kind != kind || !reduction->payloads.empty())
      return false;
    found_.depends_on_order |=
        reduction->depends_on_order() || (reduction->is_floating && reduction->fold.compared);
    return is_share(one.entry, kind, open) && takes_in_impersonally(one);
  }

  bool takes_in_impersonally(const Carried &one) const {
    return is_impersonal(one.end, false, one.symbol);
  }

  bool is_share(const Polynomial &value, Fold::Kind kind, clang::QualType whole) {
    std::set<SymbolId> open;
    return is_share(value, kind, open) && keeps_its_range(open, kind, whole);
  }

  /// A share of a sum may overflow in a narrower type once a thread has more trips, and a minimum
  /// may be another one in the other signedness.
  bool keeps_its_range(const std::set<SymbolId> &parts, Fold::Kind kind,
                       clang::QualType whole) const {
    const NumberType wanted = number_type(accesses_.ast.context, whole);
    return !wanted.is_integer() || llvm::all_of(accesses_.evaluated, [&](const Evaluated &one) {
      const auto *node = llvm::dyn_cast<clang::Expr>(one.site.node);
      if (node == nullptr || !node->getType()->isIntegerType() ||
          llvm::none_of(parts, [&](SymbolId id) { return one.value.has(id); }))
        return true;
      const NumberType own = number_type(accesses_.ast.context, node->getType());
      return kind == Fold::minimum || kind == Fold::maximum ? own == wanted
             : kind == Fold::sum                            ? own.bytes >= wanted.bytes
                                                            : true;
    });
  }

  void check_tree(const Tree &tree) {
    const Occurrence &site = accesses_.all[tree.accesses.first].site;
    if (!is_reached_alike(scope_of(tree))) refuse(site);
    for (const Tree::Value &value : tree.values) {
      if (!value.copies.empty() ||
          (tree.call != nullptr && !is_share(tree.input, value.fold.kind, value.type)))
        refuse(site);
      for (const Access *input : value.inputs) {
        const int loop = strided_loop_of(input->scope);
        const auto &carried = accesses_.loops[std::max(loop, 0)].carried;
        const auto cell = std::ranges::find(carried, input->address, &Carried::address);
        if (loop >= 0 ? cell == carried.end() ||
                            !is_share(Polynomial::of(cell->left), value.fold.kind, value.type)
                      : !is_share(input->value, value.fold.kind, value.type) ||
                            !is_reached_alike(input->scope))
          refuse(input->site);
      }
    }
  }

  /// The innermost that holds all of it.
  int scope_of(const Tree &tree) const {
    int scope = accesses_.all[tree.accesses.first].scope;
    for (const Access &access : accesses_.in(tree.accesses))
      while (!accesses_.encloses(scope, access.scope)) scope = accesses_.scopes[scope].parent;
    while (scope > 0 && accesses_.scopes[scope].loop >= 0 &&
           tree.accesses.holds(accesses_.loops[accesses_.scopes[scope].loop].accesses.first))
      scope = accesses_.scopes[scope].parent;
    return scope;
  }

  /// `if (index < n)` before a loop up to `n` only skips a loop with no trips.
  bool skips_empty_loop(const Polynomial &condition, int scope) const {
    const int loop = strided_loop_of(scope);
    const Symbol *own = loop >= 0 ? symbols_.only(accesses_.loops[loop].condition) : nullptr;
    const Symbol *test = symbols_.only(condition);
    const bool is_negated = test != nullptr && test->is("!");
    if (is_negated) test = symbols_.only(test->operands[0]);
    if (own == nullptr || test == nullptr || !own->is("<") || !test->is(is_negated ? "<=" : "<"))
      return false;
    return test->operands[is_negated ? 1 : 0] ==
               own->operands[0].without(accesses_.loops[loop].trip) &&
           test->operands[is_negated ? 0 : 1] == own->operands[1];
  }

  bool is_reached_alike(int scope, bool may_pick_first = false) const {
    const int loop = strided_loop_of(scope);
    for (const Polynomial &condition : accesses_.conditions(scope))
      for (const Polynomial &part : conjuncts(symbols_, condition))
        if (!(may_pick_first && picks_first_thread(symbols_, part)) &&
            !skips_empty_loop(part, scope) && !is_impersonal(part, may_pick_first))
          return false;
    for (int outer = accesses_.scopes[scope].loop; outer >= 0;
         outer = accesses_.loops[outer].parent)
      if (!is_impersonal(accesses_.loops[outer].condition, may_pick_first) ||
          (outer != loop && is_strided(outer)))
        return false;
    return true;
  }

  void check_access(const Access &access) {
    if (access.kind == Access::opaque || access.kind == Access::collective) refuse(access.site);
    const bool is_shared =
        access.storage >= 0 && accesses_.storage_of(access)->kind == Storage::shared;
    if (access.kind == Access::barrier && !is_reached_alike(access.scope)) refuse(access.site);
    if (!access.touches_memory() || accesses_.is_local(access) ||
        trees_.storages.contains(access.storage)) {
      if (access.kind == Access::write && is_shared &&
          llvm::none_of(trees_.all, [&](const Tree &tree) {
            return llvm::any_of(tree.values,
                                [&](auto &value) { return contains(value.inputs, &access); });
          }))
        refuse(access.site);
      return;
    }
    if (is_shared && among_ == Among::grid) refuse(access.site);
    const bool is_in_turn = strided_loop_of(access.scope) >= 0;
    const bool is_first = !is_in_turn && only_first_thread_reaches(accesses_, access.scope);
    // A load under a test of a partial result is harmless, but one at a thread's own index might be
    // out of bounds.
    if (!is_impersonal(access.address, is_first)) refuse(access.site);
    if (access.kind == Access::read) return;
    if (!is_reached_alike(access.scope, is_first) || access.is_used) refuse(access.site);
    if (is_in_turn || (is_first && among_ == Among::block)) {
      if (!is_impersonal(access.value, is_first)) refuse(access.site);
      return;
    }
    const auto kind = access.kind == Access::atomic ? atomic_fold(access.name) : std::nullopt;
    int value = 0;
    const Tree *tree = access.value.symbol() ? tree_of(*access.value.symbol(), &value) : nullptr;
    if (!kind || !(is_first ? tree != nullptr && tree->values[value].fold.kind == *kind &&
                                  keeps_its_range({*access.value.symbol()}, *kind, access.type)
                            : is_share(access.value, *kind, access.type)))
      refuse(access.site);
    found_.depends_on_order |= access.depends_on_order;
  }

  /// Blocks have no barrier in common, so what one loop stores, another may touch only in the same
  /// trip. That falls to the same thread.
  void check_between_loops() {
    const auto in_trip = [&](const Access &access) {
      const int loop = strided_loop_of(access.scope);
      if (loop < 0) return std::optional<std::array<Polynomial, 3>>();
      const Polynomial &entry =
          std::ranges::find(found_.loops, &accesses_.loops[loop], &StridedWork::Strided::loop)
              ->trips.counter.variable->entry;
      const Polynomial first = access.address.without(accesses_.loops[loop].trip);
      return accesses_.varies_in(first, -1) || !first.has(thread_x)
                 ? std::nullopt
                 : std::optional(std::array{first, entry, Polynomial(access.bytes)});
    };
    for (const Access &written : accesses_.all)
      for (const Access &other : accesses_.all) {
        if (!written.changes_memory() || !other.touches_memory() || accesses_.is_local(written) ||
            accesses_.is_local(other) || trees_.storages.contains(written.storage) ||
            (written.kind == Access::atomic && other.kind == Access::atomic &&
             atomic_fold(written.name) == atomic_fold(other.name)))
          continue;
        const int loop = strided_loop_of(written.scope);
        if (loop >= 0 && loop == strided_loop_of(other.scope) && accesses_.loops[loop].parent < 0)
          continue;
        if (written.storage != other.storage || written.storage < 0)
          found_.premises.keep_apart(accesses_, written, other);
        else if (!in_trip(written) || in_trip(written) != in_trip(other))
          refuse(other.site);
      }
  }

  const Accesses &accesses_;
  const Symbols &symbols_;
  Among among_;
  int threads_;
  const Trees &trees_;
  StridedWork found_;
  std::map<int, Turns> turns_; ///< by loop
};

} // namespace

StridedWork strided_work(const Accesses &accesses, Among among, int threads, const Trees &trees) {
  return StrideChecker(accesses, among, threads, trees).check();
}

} // namespace spillway
