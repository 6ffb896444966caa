// Finds the kernels that are alike without trying every pair, so that the time grows with their
// number and not with its square: each is tried on a few that share its rarest features.
#pragma once

#include "diff/pairing_scores.h"

namespace spillway::pairing {

struct Claim {
  Candidate *before = nullptr;
  Candidate *after = nullptr;
  Score score;
};

/// Those that have a score, among the unpaired. With few kernels, all such pairs.
std::vector<Claim> shortlist(Group before, Group after, const Measure &measure);

} // namespace spillway::pairing
