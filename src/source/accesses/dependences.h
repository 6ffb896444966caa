// Whether the trips of a loop may run in any order, and on different threads.
#pragma once

#include "source/accesses/folds.h"

namespace spillway {

/// What a proof leaves for the launch to test.
struct Premises {
  std::set<Polynomial> not_negative;
  std::set<std::pair<SymbolId, SymbolId>> apart; ///< storages, of which the first is written

  /// Throws Refusal unless the two are in different memory, or the launch can test that.
  void keep_apart(const Accesses &accesses, const Access &written, const Access &other);
  void add(const Premises &more);
};

/// The variable that a loop steps, and tests against a bound which it leaves alone.
struct Counter {
  const Carried *variable = nullptr;
  /// The loop makes a trip while trip * |step| is below this.
  Polynomial distance;
  Polynomial bound;
  bool counts_down = false;
  NumberType compared;
  bool must_meet_bound = false; ///< its test is `!=`

  Polynomial stride() const { return *variable->step * (counts_down ? -1 : 1); }
};

/// Only with `takes_any` may it be a pointer, or be tested by `!=`.
std::optional<Counter> counter_of(const Accesses &accesses, const Loop &loop,
                                  bool takes_any = false);

struct Reduction {
  const Carried *variable = nullptr; ///< with no type for an array, each element of which is one
  Fold fold;
  std::vector<const Carried *> payloads;

  bool is_floating = false;
  /// Another order may give other bits.
  bool depends_on_order() const {
    return is_floating && (fold.kind == Fold::sum || fold.kind == Fold::product ||
                           (fold.compared && !(fold.keeps_first && fold.skips_nan)));
  }
};

struct IndependentTrips {
  Counter counter;
  std::vector<const Carried *> stepped; ///< with the counter; none is used after the loop
  std::vector<Reduction> reductions;
  Premises premises;
  bool stores = false;
  bool has_float_atomics = false;

  bool depends_on_order() const;
};

/// Throws Refusal, with the reason. `is_own` picks places in shared memory that count as a thread's
/// variables.
IndependentTrips independent_trips(const Accesses &accesses, const Loop &loop,
                                   llvm::function_ref<bool(const Polynomial &)> is_own = nullptr);

/// What an atomic function does to its target. Nothing for an exchange, or a count that wraps.
std::optional<Fold::Kind> atomic_fold(const std::string &name);

/// It is shown to be 0 or more by its form alone: from indices, sizes and trips.
bool is_never_negative(const Symbols &symbols, const Polynomial &value);

/// The source's name for a variable, or for the array that an address lies in.
std::string name_of(const Accesses &accesses, const Polynomial &address);

} // namespace spillway
