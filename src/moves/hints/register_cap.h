#pragma once

#include "moves/moves.h"

namespace spillway {

/// Those worth a cap, from the fewest registers to the most. Throws Refusal if no cap can be
/// written.
std::vector<RegisterStep> occupancy_steps(const Evidence &evidence);
Step cap_step(const Evidence &evidence, int registers);

/// The ways to ask for at most `registers`, the best first. `threads` is the largest block, if
/// known.
Schedule cap_spellings(const Evidence &evidence, int registers, std::optional<int> threads);
/// As launch bounds, if they can give such a cap.
std::optional<Step> cap_by_bounds(const Evidence &evidence, int registers,
                                  std::optional<int> threads);
Step scalar_cap_step(const Evidence &evidence, int registers);
/// Launch bounds for a HIP kernel that has none, if they leave it more registers.
std::optional<Step> bounds_step(const Evidence &evidence, int threads);

inline bool is_cap(const Step &step) {
  return contains(
      std::array{&moves::register_cap, &moves::scalar_register_cap, &moves::launch_bounds},
      step.move);
}

/// What a step says of itself when it relies on the user's word for the largest block.
std::string block_condition(int64_t threads);

} // namespace spillway
