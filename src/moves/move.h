// A move is a small edit of a kernel's source. To add one, write a `propose_` function in a file of
// its own and list it in move.cpp.
#pragma once

#include "ir/launch_dependence.h"
#include "machine/binary.h"
#include "source/model.h"

#include <functional>
#include <set>

namespace spillway {

/// The values that stay the same over a set of launches.
struct KnownLaunch {
  Geometry geometry;
  std::map<int, int64_t> integers; ///< arguments, by position
  std::set<LaunchSize> steady_sizes;

  bool block_is_steady() const;
  bool geometry_is_steady() const;
};

/// The kernel that moves are proposed for.
struct Subject {
  Language language = Language::cuda;
  std::optional<Target> target; ///< absent for an OpenCL device that is none of Spillway's
  SourceKernel source;
  FileTexts texts;
  Kernel baseline;
  LaunchDependence dependence;
  std::vector<KnownLaunch> launches; ///< the most GPU time first
  /// Every launch of it is at a site that can be edited, and nothing else refers to it.
  bool owns_launches = false;

  const KnownLaunch &main_launch() const { return launches.front(); }
  /// The largest block that it is ever launched with, if the source shows that.
  std::optional<int> largest_site_block() const;
};

/// What a set of moves asks for. Moves share a guard and a special version, so they say what they
/// want here, and variant.h spells it out.
struct Rewrite {
  Edits edits;
  std::set<int> constant_arguments;
  std::set<LaunchSize> constant_sizes;
  std::optional<int> register_cap;
  std::optional<Dim3> block;
  bool host_sets_block = false; ///< the patch cannot reach the launch
  Strings build_options;
};

enum class MoveClass {
  exact,   ///< the same operations on the same values for every input and every launch
  assumed, ///< right on the recorded launches; patched only with `--allow assumed`
  advice,  ///< needs an edit that is out of the patch's reach
};

struct Move {
  std::string kind;
  /// Moves of one slot are alternatives, unless they were proposed together.
  std::string slot;
  std::string description;
  std::optional<Span> place;
  MoveClass move_class = MoveClass::exact;
  std::string condition; ///< what must hold, or be done, for a move that is not exact
  std::function<void(Rewrite &)> apply;
};

/// Moves that are made together.
using Plan = std::vector<Move>;

/// `plan` with `proposal` in place of whatever held its slots.
Plan combine(Plan plan, const Plan &proposal);
/// Equal for plans with the same moves, in whatever order.
std::string key_of(const Plan &plan);

std::vector<Plan> propose_constants(const Subject &subject);
std::vector<Plan> propose_unroll_factors(const Subject &subject);
std::vector<Plan> propose_register_caps(const Subject &subject);
std::vector<Plan> propose_block_sizes(const Subject &subject);

/// Every move's proposals, those that pay most often first.
std::vector<Plan> propose_moves(const Subject &subject);

} // namespace spillway
