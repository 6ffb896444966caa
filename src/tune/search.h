// A local search with two leaders: the best candidate that pins no recorded value, and the best
// that does. Moves interact, and one can lose alone and win in company, so each proposal is first
// tried on several sets of facts. Then a leader's neighbours are: with one more proposal, and with
// fewer steps.
#pragma once

#include "evaluate/evaluation.h"
#include "moves/moves.h"

namespace spillway {

/// Recorded values are pinned only where that gains this much over the best candidate without.
constexpr double gain_for_pinning = 1.05;

/// One of several processes that divide a search. It only fills its store, and names no winner.
struct Shard {
  int index = 0;
  int count = 1;
};

struct SearchOptions {
  double budget_seconds = 0;  ///< by the evaluator's clock
  double compile_seconds = 1; ///< of the baseline
  bool allow_assumed = false;
  bool has_tolerance = false;
  bool general = false;  ///< no value is pinned
  bool is_noisy = false; ///< the device is a CPU, whose times scatter by a few percent
  std::optional<Shard> shard;
  std::string label; ///< for the progress bar; empty for none
};

struct SearchResult {
  std::optional<Evaluation> winner; ///< with its final verdict
  /// The winner's speed-up for a launch without its pinned values.
  double general_speedup = 1;
  /// The best candidate without pins, if that would do better there.
  std::optional<Evaluation> more_general;
  /// One that gained more than the winner in the search, with the reason why it is not the patch.
  std::optional<Evaluation> unpatched;
  std::vector<Evaluation> advice; ///< faster still, and of a class that is not patched
  std::vector<Evaluation> tried;  ///< the fastest first
  std::vector<RefusedMove> refused;
};

/// `known` did well in an earlier search.
SearchResult search(const std::vector<Schedule> &proposals, const std::vector<Schedule> &known,
                    Evaluator<Evaluation> &evaluator, const SearchOptions &options);

} // namespace spillway
