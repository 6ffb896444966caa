// Runs a launch on the CPU, counts as the probes on a GPU do, and checks what a GPU lets pass.
#pragma once

#include "machine/code.h"
#include "profile/address_map.h"
#include "profile/counts.h"

namespace spillway {

struct ThreadName {
  Dim3 group{};
  Dim3 thread{};

  auto operator<=>(const ThreadName &) const = default;
};

/// Something that the kernel must not do. Each step has at most one of a kind, from its first
/// group.
struct Fault {
  enum Kind { missed_barrier, race, out_of_bounds, trap };
  Kind kind = missed_barrier;
  int step = 0;
  ThreadName by;
  int other_step = -1; ///< the earlier access of a race; or where the thread waits instead
  Dim3 other_thread{};
  std::string area; ///< empty where an address is near none
  int64_t offset = 0;
  uint64_t area_bytes = 0;
};

struct Simulation {
  std::vector<IrStep> steps;
  std::vector<Counts> counts; ///< for each step
  std::vector<Fault> faults;
  int64_t groups = 0; ///< that ran
  AtomicHeat atomics;
  std::optional<double> distinct_sectors; ///< only probes tell
};

struct SimulationLimits {
  double seconds = std::numeric_limits<double>::infinity();
  int64_t groups = INT64_MAX; ///< evenly spread over a larger grid
};

/// What a thread came to that the CPU cannot run.
struct NotSimulated {
  std::string what;
  std::vector<Location> locations;
};

/// `ir` is PTX or AMD's LLVM IR. `memory` then holds the results. `assembled` is what ptxas made of
/// the PTX, if that is known. Throws NotSimulated, and Refusal at the limit of time.
Simulation simulate(const std::string &ir, Vendor compiled_for, const std::string &symbol,
                    const Launch &launch, AddressMap &memory, const MemoryRules &rules,
                    const SimulationLimits &limits = {}, const Code &assembled = {});

} // namespace spillway
