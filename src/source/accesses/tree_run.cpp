#include "source/accesses/tree_run.h"

namespace spillway {
namespace {

constexpr int warp = 32;
constexpr int most_trips = 64;

} // namespace

TreeRun::Datum TreeRun::own(int input, int thread) const {
  Datum datum{.input = input, .threads = llvm::BitVector(threads_)};
  datum.threads.set(thread);
  return datum;
}

void TreeRun::add_input(int input, const Polynomial &value) {
  if (accesses_.varies_by_thread(value)) inputs_.emplace_back(input, value);
}

void TreeRun::add_element(int input, const Polynomial &address) {
  for (int thread = 0; thread < threads_; ++thread)
    if (const auto at = number(address, thread)) memory_[*at] = own(input, thread);
}

TreeRun::Datum TreeRun::combined(const Datum &a, const Datum &b, const std::optional<Fold> &fold) {
  if (fold && fold->kind == Fold::sum && (a.number == 0 || b.number == 0))
    return a.number == 0 ? b : a;
  const auto inner = a.fold.with(b.fold);
  const auto all = inner && fold ? inner->with(*fold) : std::nullopt;
  if (!all || a.input < 0 || a.input != b.input ||
      (!all->is_idempotent() && a.threads.anyCommon(b.threads)))
    return {};
  Datum both{.input = a.input, .fold = *all, .threads = a.threads};
  both.threads |= b.threads;
  return both;
}

std::optional<int64_t> TreeRun::number(const Polynomial &polynomial, int thread) {
  return symbols_.evaluate(polynomial, [&](SymbolId id, const Symbol &symbol) {
    std::optional<int64_t> found;
    if (symbol.kind == Symbol::builtin &&
        static_cast<Coordinate>(symbol.number) == Coordinate::thread)
      found = symbol.offset == 0 ? thread : 0;
    if (symbol.kind == Symbol::builtin &&
        static_cast<Coordinate>(symbol.number) == Coordinate::block_size)
      found = symbol.offset == 0 ? threads_ : 1;
    if (symbol.kind == Symbol::storage) found = int64_t{id} << 32;
    if (symbol.kind == Symbol::constant) {
      found = symbol.number;
      if (symbol.offset >= 0) constants.insert(id); // code that asks for `warpSize` suits any
    }
    const auto known = known_[thread].find(id);
    return known != known_[thread].end() ? known->second.number : found;
  });
}

TreeRun::Datum TreeRun::value(const Polynomial &polynomial, int thread) {
  for (const auto &[input, given] : inputs_)
    if (polynomial.common_with(given) == given)
      return polynomial == given
                 ? own(input, thread)
                 : combined(own(input, thread), value(polynomial - given, thread), Fold{Fold::sum});
  if (const auto known = number(polynomial, thread)) return {known};
  Datum sum{0};
  for (const Polynomial::Term &term : polynomial.terms()) {
    if (!Polynomial(term).symbol()) return {};
    sum = combined(sum, symbol_value(term.factors[0], thread), Fold{Fold::sum});
  }
  return sum;
}

TreeRun::Datum TreeRun::symbol_value(SymbolId id, int thread) {
  if (const auto known = known_[thread].find(id); known != known_[thread].end())
    return known->second;
  const Symbol &symbol = symbols_[id];
  const std::vector<Polynomial> &parts = symbol.operands;
  if (symbol.is("result")) return value(parts[0], thread);
  if (symbol.kind == Symbol::choice) {
    if (const auto holds = number(parts[0], thread))
      return value(parts[*holds != 0 ? 1 : 2], thread);
    return combined(value(parts[1], thread), value(parts[2], thread),
                    comparison_fold(symbols_, parts[0], parts[2], parts[1], true));
  }
  static const std::map<std::string_view, Fold::Kind> kinds{{"min", Fold::minimum},
                                                            {"max", Fold::maximum},
                                                            {"&", Fold::bit_and},
                                                            {"|", Fold::bit_or},
                                                            {"^", Fold::bit_xor}};
  if (symbol.kind != Symbol::operation || !kinds.contains(symbol.text)) return {};
  Fold fold{kinds.at(symbol.text)};
  if (symbol.type.is_integer() && (symbol.is("min") || symbol.is("max")))
    fold.compared = symbol.type;
  return combined(value(parts[0], thread), value(parts[1], thread), fold);
}

TreeRun::Datum TreeRun::contents(const Polynomial &address, int thread) {
  const auto at = number(address, thread);
  return at && memory_.contains(*at) ? memory_.at(*at) : Datum{};
}

std::optional<std::vector<Polynomial>> TreeRun::undecided(int scope, int thread) {
  std::vector<Polynomial> open;
  for (const Polynomial &condition : accesses_.conditions(scope, outer_scope_)) {
    const auto holds = number(condition, thread);
    if (holds == 0) return std::nullopt;
    if (!holds) open.push_back(condition);
  }
  return open;
}

bool TreeRun::read(const Access &access) {
  const Symbol *loaded = symbols_.only(access.value);
  if (loaded == nullptr || loaded->kind != Symbol::load || loaded->operands[1] != access.address)
    return true; // it has what the thread itself has written
  for (int thread = 0; thread < threads_; ++thread)
    if (undecided(access.scope, thread))
      known_[thread][*access.value.symbol()] = contents(access.address, thread);
  return true;
}

bool TreeRun::write(const Access &access) {
  std::map<int64_t, Datum> written;
  for (int thread = 0; thread < threads_; ++thread) {
    const auto open = undecided(access.scope, thread);
    if (!open) continue;
    const auto at = number(access.address, thread);
    if (!at || open->size() > 1 || written.contains(*at)) return false;
    Datum &datum = written[*at] = value(access.value, thread);
    if (open->empty()) continue;
    // `if (b > a[i]) a[i] = b;`
    const Symbol *test = symbols_.only(open->front());
    if (test == nullptr || test->operands.size() != 2) return false;
    const Polynomial &old = test->operands[test->operands[0] == access.value ? 1 : 0];
    const Datum held = contents(access.address, thread);
    const Datum compared = value(old, thread);
    datum = held.input == compared.input && held.threads == compared.threads
                ? combined(held, datum,
                           comparison_fold(symbols_, open->front(), old, access.value, true))
                : Datum{};
  }
  for (auto &[at, datum] : written) memory_[at] = std::move(datum);
  return true;
}

bool TreeRun::shuffle(const Access &access) {
  if (access.name == "__syncwarp") return true;
  const bool goes_down = access.name == "__shfl_down_sync";
  const bool flips = access.name == "__shfl_xor_sync";
  if (!goes_down && !flips && access.name != "__shfl_sync") return false;
  const std::vector<Polynomial> &parts = symbols_.only(access.value)->operands;
  std::vector<Datum> offered(threads_);
  for (int thread = 0; thread < threads_; ++thread)
    if (const auto open = undecided(access.scope, thread); open && open->empty())
      offered[thread] = value(parts[1], thread);
  for (int thread = 0; thread < threads_; ++thread) {
    const auto by = number(parts[2], thread);
    if (!undecided(access.scope, thread)) continue;
    if (!by || *by < 0 || *by >= warp || number(parts[3], thread) != warp) return false;
    const int lane = thread % warp;
    const int64_t from = flips               ? lane ^ *by
                         : !goes_down        ? *by
                         : lane + *by < warp ? lane + *by
                                             : lane;
    const int64_t source = thread - lane + from;
    known_[thread][*access.value.symbol()] = source < threads_ ? offered[source] : Datum{};
  }
  return true;
}

bool TreeRun::run_loop(const Loop &loop) {
  if (!loop.is_regular) return false;
  const auto set_all = [&](auto source, auto target) {
    for (int thread = 0; thread < threads_; ++thread) {
      std::vector<Datum> values;
      values.reserve(loop.carried.size());
      for (const Carried &one : loop.carried)
        values.push_back(one.type.isNull() ? Datum{} : value(source(one), thread));
      for (auto [one, datum] : llvm::zip(loop.carried, values))
        known_[thread][one.*target] = std::move(datum);
    }
  };
  set_all([](const Carried &one) { return one.entry; }, &Carried::symbol);
  for (int trip = 0; trip < most_trips; ++trip) {
    for (auto &known : known_) known[loop.trip] = {trip};
    const auto goes_on = number(loop.condition, 0);
    for (int thread = 0; thread < threads_; ++thread)
      if (!goes_on || number(loop.condition, thread) != goes_on) return false;
    if (goes_on == 0) {
      set_all([](const Carried &one) { return Polynomial::of(one.symbol); }, &Carried::left);
      return true;
    }
    if (!run(loop.accesses, accesses_.number_of(loop))) return false;
    set_all([](const Carried &one) { return one.end; }, &Carried::symbol);
  }
  return false;
}

bool TreeRun::run(const AccessRange &range, int within) {
  for (size_t position = range.first; position < range.end; ++position) {
    const Access &access = accesses_.all[position];
    if (int loop = accesses_.scopes[access.scope].loop; loop != within) {
      while (accesses_.loops[loop].parent != within) loop = accesses_.loops[loop].parent;
      if (!run_loop(accesses_.loops[loop])) return false;
      position = accesses_.loops[loop].accesses.end - 1;
      continue;
    }
    if (accesses_.is_local(access) || access.kind == Access::query ||
        access.kind == Access::barrier)
      continue;
    const bool is_shared =
        access.storage >= 0 && accesses_.storage_of(access)->kind == Storage::shared;
    if (!(access.kind == Access::collective ? shuffle(access)
          : access.kind == Access::read
              ? is_shared && read(access)
              : access.kind == Access::write && is_shared && write(access)))
      return false;
  }
  return true;
}

bool TreeRun::run(const AccessRange &range) {
  outer_scope_ = accesses_.all[range.first].scope;
  for (const Access &access : accesses_.in(range))
    while (!accesses_.encloses(outer_scope_, access.scope))
      outer_scope_ = accesses_.scopes[outer_scope_].parent;
  // A part that is just a loop starts outside that.
  int within = accesses_.scopes[outer_scope_].loop;
  while (within >= 0 && range.holds(accesses_.loops[within].accesses.first) &&
         accesses_.loops[within].accesses.end <= range.end)
    within = accesses_.loops[within].parent;
  // Only a condition on constants may keep the whole block away, which that then shows.
  while (outer_scope_ > 0 &&
         (accesses_.scopes[outer_scope_].loop != within ||
          number(accesses_.scopes[outer_scope_].condition, 0)) &&
         (within < 0 || outer_scope_ > accesses_.loops[within].scope))
    outer_scope_ = accesses_.scopes[outer_scope_].parent;
  return accesses_.all_threads_reach(outer_scope_) && run(range, within);
}

} // namespace spillway
