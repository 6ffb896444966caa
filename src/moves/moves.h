// All moves, and what they propose for a kernel.
#pragma once

#include "moves/evidence.h"
#include "moves/step.h"

namespace spillway {

namespace moves {
#define SPILLWAY_MOVE(name) extern const Move name;
#include "moves/moves.def"
#undef SPILLWAY_MOVE
} // namespace moves

std::span<const Move *const> all_moves();

/// A move that did not apply.
struct RefusedMove {
  const Move *move = nullptr;
  std::string reason;
  bool found_nothing = false; ///< the kernel has nothing of what it looks for

  bool operator==(const RefusedMove &) const = default;
};

struct AllProposals {
  /// The likeliest of each move, then the next, so that a short search meets all kinds.
  std::vector<Schedule> schedules;
  std::vector<RefusedMove> refused;
};

/// What one move would try for speed, or why it cannot.
Proposals propose(const Move &move, const Evidence &evidence);
/// The same for register pressure, where `Evidence::pressure` points.
Proposals propose_relief(const Move &move, const Evidence &evidence);

AllProposals propose_moves(const Evidence &evidence);
std::vector<Schedule> propose_relief(const Evidence &evidence);

} // namespace spillway
