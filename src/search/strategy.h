// Coordinate search from several starting points. Moves interact, and one can lose alone and win in
// company, so every proposal is tried on the baseline and on top of the constants, with and without
// the floats.
#pragma once

#include "search/panel.h"

namespace spillway {

struct SearchResult {
  std::optional<Trail> winner; ///< with its final verdict, from the patch as it will be built
  std::vector<Advice> advice;
  CandidateCounts counts;
  std::vector<CandidateResult> tried;
};

struct SearchOptions {
  double budget_seconds = 0;
  bool allow_assumed = false;
  std::optional<Shard> shard;
};

SearchResult search(const Job &job, const std::vector<Plan> &proposals, CandidateBuilder &builder,
                    Panel &panel, const SearchOptions &options);

} // namespace spillway
