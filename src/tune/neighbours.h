// The schedules that are worth trying next, given what has been measured.
#pragma once

#include "tune/leaderboard.h"

namespace spillway {

class Neighbours {
public:
  /// `facts` has all the proposals, and `proposals` those that this search is to try.
  Neighbours(const Leaderboard &board, const std::vector<Schedule> &facts,
             std::vector<Schedule> proposals);

  /// A schedule, and the proposal that was put on a base to make it, if one was.
  struct Next {
    Schedule schedule;
    std::optional<size_t> proposal;
    std::string base;
  };
  using List = std::vector<Next>;

  /// The proposals that restructure, by themselves. One of them may gain more than all the rest.
  /// A move's later ones wait until its first have been measured, and have not lost.
  List structures() const;
  bool has_core() const { return !core().empty(); }
  /// Each proposal on each set of facts, the best of those first. All go on top of the best
  /// structure, if that gains clearly.
  List openings() const;
  /// The best proposals all at once, and then each. `promising` leaves out those that have not
  /// gained anywhere.
  List extensions(const Schedule &base, bool promising) const;
  /// Without its weak facts, without its dearer pins, and without both. One of them often keeps the
  /// whole gain.
  static List lean_forms(const Schedule &schedule);
  /// Without all the steps that do not pay, without some of them, and without each step.
  List reductions(const Evaluation &leader) const;
  /// What its patch runs for launches that fail its guard.
  static List fallbacks(const Schedule &schedule);

  /// Its result will count towards its proposal's merit.
  void note(const Next &tried);

private:
  /// The most that each proposal has added to a base; nothing if that is not known yet.
  std::vector<std::optional<double>> merits() const;
  Schedule core() const;
  List openings(const Schedule &core) const;
  Next on_top(const Schedule &base, size_t proposal) const;

  const Leaderboard &board_;
  std::vector<Schedule> proposals_;
  std::vector<Schedule> bases_;
  std::vector<std::tuple<size_t, std::string, std::string>> tried_; ///< proposal, base, both
};

} // namespace spillway
