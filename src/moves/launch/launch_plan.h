// What the patched program does with a launch: which kernel it runs, in which shape, and with which
// further arguments. A replay does the same.
#pragma once

#include "moves/launch/request.h"

namespace spillway {

struct Guard {
  std::vector<Fact> facts;
  std::map<LaunchSize, int64_t> sizes;
  std::set<int> aligned;
  bool apart = false; ///< each pointer is into another allocation
  int64_t least_blocks = 0;
  std::optional<int> most_threads; ///< a block
  std::vector<Formula> tests;
  std::vector<ApartGroup> apart_groups;

  bool empty() const { return facts.empty() && sizes.empty() && aligned.empty() && !apart; }
  bool holds_for(const KnownLaunch &launch) const;
};

/// The same threads in other blocks, for any grid.
struct Regrouping {
  Dim3 from;
  Dim3 covers; ///< the old threads that a new block stands for
  Dim3 block;  ///< smaller than that if a thread does the work of several
  /// The last block may reach past the old threads, whose number the kernel then gets first.
  std::array<bool, 3> has_surplus{};

  /// The old grid must be a multiple of this, and below that.
  int64_t grid_multiple(int dimension) const;
  std::optional<int64_t> grid_limit(int dimension) const;

  bool takes(const Geometry &geometry) const;
  Geometry applied_to(const Geometry &geometry) const;
};

/// What a host function makes of a launch that passes its guard.
struct Relaunch {
  LaunchShape shape;
  std::vector<KernelParameter> parameters;
  bool adds_threads = false;

  Geometry geometry_for(const KnownLaunch &launch) const;
  std::vector<std::vector<uint32_t>> arguments_for(const KnownLaunch &launch) const;
};

/// The kernels that a patch may make of one.
enum class Version {
  general,  ///< it has the old name, and takes any launch
  special,  ///< for launches that pass the whole guard
  unpinned, ///< for those that pass it but for the pinned values
};

struct LaunchPlan {
  enum Form {
    plain,           ///< one kernel, no guard
    guard_in_kernel, ///< one kernel that calls its body with constants or without
    guard_at_launch, ///< a host function chooses
  };

  Form form = plain;
  Guard guard;
  std::optional<Guard> pins; ///< apart from `guard`, if there is an unpinned version
  std::optional<Regrouping> regrouping;
  std::optional<Relaunch> relaunch;
  std::string special;     ///< the second kernel's identifier; empty if there is none
  int special_threads = 0; ///< the largest block that it is launched with

  /// Whether the launch passes `guard`, and so gets the new shape.
  bool takes(const KnownLaunch &launch) const;
  Version version_for(const KnownLaunch &launch) const;
  /// For one that it takes.
  Geometry geometry_for(const KnownLaunch &launch) const;
};

bool are_apart(const ApartGroup &pointers, const KnownLaunch &launch);

} // namespace spillway
