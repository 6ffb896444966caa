// What a search has measured, and which of it would make the best patch.
#pragma once

#include "tune/search.h"

namespace spillway {

enum class Track { general, pinned };

/// What is left for a launch that lacks the pinned values, and has no round size.
Schedule without_pins(Schedule schedule);
/// What is left for one that fails the whole guard: the edits of the body.
Schedule in_place(Schedule schedule);

class Leaderboard {
public:
  explicit Leaderboard(const SearchOptions &options) : options_(options) {}

  /// A second look replaces the first, for every schedule that gave the same code.
  void add(const Evaluation &evaluation);
  size_t size() const { return entries_.size(); }
  /// Null if it was not tried.
  const Evaluation *find(const std::string &key) const;
  /// 1 for no steps, and 0 for a schedule that was not measured.
  double speedup_of(const Schedule &schedule) const;

  bool may_patch(const Schedule &schedule) const;
  bool may_patch(const Evaluation &evaluation) const;
  /// Its speed-up, less the price of its steps and its lines. With pins, that at other values
  /// counts too.
  double score(const Evaluation &evaluation) const;
  /// The speed-up of the launches that lack its pinned values, and whether they need a tier of
  /// their own for that.
  std::pair<double, bool> fallback_of(const Evaluation &evaluation) const;
  /// Why it cannot be the patch, whatever it gains; empty if it can.
  std::string objection_to(const Evaluation &evaluation) const;

  /// The best that could be the patch, each with other code than those before it.
  std::vector<Evaluation> leaders(Track track, size_t count) const;
  /// The fastest that could be the patch, whatever its steps cost.
  std::optional<Evaluation> fastest_of(Track track) const;
  /// The fastest first; of equals, the one with fewer steps.
  std::vector<Evaluation> fastest() const;

private:
  struct Entry {
    Evaluation evaluation;
    std::string unpinned; ///< the keys of what is left of it
    std::string in_place;
  };

  const Entry &entry_of(const Evaluation &evaluation) const;
  bool may_lead(const Entry &entry, Track track) const;
  double score(const Entry &entry) const;
  std::pair<double, bool> fallback_of(const Entry &entry) const;
  std::string objection_to(const Entry &entry) const;

  const SearchOptions &options_;
  std::map<std::string, Entry> entries_; ///< by the schedule's key
  double best_general_ = 1;
};

} // namespace spillway
