// Chooses the values to take out of their registers, and where each must come back.
//
// After Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs" (2009),
// in keeping reloads out of loops that have room. It departs from them in not walking the blocks by
// next-use distance: it takes values greedily, by the excess pressure that they relieve for their
// cost.
#pragma once

#include "ir/passes/pressure_model.h"

#include <functional>

namespace spillway {

/// One return of a value to a register, for a run of uses.
struct Refill {
  llvm::Instruction *before;
  llvm::SmallVector<llvm::Use *, 2> uses;
};

struct Eviction {
  llvm::Instruction *value;
  std::vector<Refill> refills;
  Ranges freed;
  double frequency = 0; ///< of all the refills
};

/// What one way of bringing a value back would take and give.
struct Price {
  double operations;
  double registers;
};

struct EvictionMethod {
  /// Nothing where the method cannot bring this value back.
  std::function<std::optional<Price>(const Eviction &)> price;
  /// Called at once after `price`. It must leave the IR as it is: the evictions point into it.
  std::function<void(const Eviction &)> take;
};

/// Evicts until no point is above `goal`, or the method has nothing left to offer.
void choose_evictions(PressureModel &model, int goal, const EvictionMethod &method);

} // namespace spillway
