// Which loops a team is to share, and the teams that are worth a try for them.
#pragma once

#include "moves/restructure/shared_loop.h"

namespace spillway {

constexpr int64_t guessed_trips = 256;

struct TeamShape {
  bool takes_inner = false; ///< of loops within one another
  int64_t size = 1;         ///< in one block
  /// 1 for lanes side by side, as along a row. With a warp between them, neighbouring threads still
  /// stand for neighbours. With 0, whole blocks are repeated.
  int64_t apart = 1;
  int64_t blocks = 1;

  int64_t lanes() const { return size * blocks; }
};

struct Outlook {
  std::vector<int> loops;
  std::vector<int> lines; ///< of those, in the original text
  int64_t trips = 0;
  bool walks_rows = false;
  bool is_coalesced = false;
  bool cooperates = false;
  int64_t wanted = 0; ///< lanes that would fill the device
};

std::optional<int64_t> typical_trips(const Restructuring &kernel, const Counter &counter);

/// The loops that can be shared, and that no other such loop holds or, else, lies in.
std::deque<SharedLoop> shared_loops(Restructuring &kernel, bool takes_inner,
                                    Proposals *notes = nullptr);

Outlook outlook_of(Restructuring &kernel, bool takes_inner, Proposals &notes);
/// The likeliest first.
std::vector<TeamShape> shapes_for(const Outlook &outlook, const Geometry &geometry,
                                  bool takes_inner);
std::string description_of(const TeamShape &shape, const Outlook &outlook);

} // namespace spillway
