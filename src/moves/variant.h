#pragma once

#include "moves/move.h"

namespace spillway {

/// The values that a special version is made for.
struct Guard {
  std::map<IntegerInput, int64_t> integers;
  std::map<LaunchSize, int64_t> sizes;
  std::set<int> aligned;
  bool apart = false; ///< each pointer is into another allocation

  bool empty() const { return integers.empty() && sizes.empty() && aligned.empty() && !apart; }
  bool holds_for(const KnownLaunch &launch) const;
  bool fixes_block() const;
};

/// A plan, spelled out as edits.
struct Variant {
  enum Form {
    plain,           ///< one kernel, no guard
    guard_in_kernel, ///< one kernel that calls its body with constants or without
    guard_at_launch, ///< one kernel; the launch picks another block shape
    two_kernels,     ///< the kernel gains a leading `bool` template parameter; the launch picks
  };

  Form form = plain;
  Edits edits;
  Strings build_options;
  Guard guard;
  /// For launches with the main launch's geometry for which the guard holds.
  std::optional<Geometry> geometry;
  bool keeps_grid = false; ///< only the block changes, and the guard takes any grid
  std::optional<int> register_cap;
  bool spills_to_shared = false;
};

/// Throws CompileError if what the compiler made of the variant is known to be wrong.
void require_sound(const Subject &subject, const Variant &variant, const Binary &built);

/// Empty when the source does not allow these moves together.
std::optional<Variant> realize(const Subject &subject, const Plan &plan);

} // namespace spillway
