#pragma once

#include "moves/move.h"

#include <memory>

namespace spillway {

/// The values that a special version is made for.
struct Guard {
  std::map<IntegerInput, int64_t> integers;
  std::map<LaunchSize, int64_t> sizes;
  std::set<int> aligned;
  bool apart = false;              ///< each pointer is into another allocation
  std::optional<int> most_threads; ///< a block

  bool empty() const { return integers.empty() && sizes.empty() && aligned.empty() && !apart; }
  bool holds_for(const KnownLaunch &launch) const;
};

/// A plan, spelled out as edits.
struct Variant {
  enum Form {
    plain,           ///< one kernel, no guard
    guard_in_kernel, ///< one kernel that calls its body with constants or without
    guard_at_launch, ///< one kernel; the launch picks another block shape
    two_kernels,     ///< the kernel, and a special one beside it; the launch picks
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
  std::string special;     ///< the second kernel's identifier
  int special_threads = 0; ///< the largest block that it is launched with
  /// Set if a cap may keep another build's kernel from a block that it takes today.
  std::string assumption;
  /// The same moves, spelled for when they raise the registers so far that a large block would
  /// fail.
  std::shared_ptr<const Variant> for_large_blocks;
};

/// The largest block that a kernel can be launched with.
int largest_launch(const Kernel &kernel, const std::optional<Target> &target);

/// Throws CompileError if what the compiler made of the variant is known to be wrong.
void require_sound(const Subject &subject, const Variant &variant, const Binary &built);

/// Empty when the source does not allow these moves together.
std::optional<Variant> realize(const Subject &subject, const Plan &plan);

} // namespace spillway
