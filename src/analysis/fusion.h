// Which multiplies and adds a kernel's machine code fuses. A compiler may decide that anew after
// any edit, and ptxas does so after the PTX is made, so only the machine code tells.
#pragma once

#include "analysis/kernel_facts.h"

#include <set>

namespace spillway {

struct Fusion {
  /// Float additions, by what they add.
  struct Sums {
    int fused = 0;       ///< a product that is not rounded first
    int of_products = 0; ///< a rounded one
    int others = 0;
    int stored_products = 0; ///< rounded into shared memory, from where any sum may take them

    int all() const { return fused + of_products + others; }
    Sums &operator+=(const Sums &more);
  };
  /// Each is known by where its factors come from, and has the line of a sum that it goes into.
  struct Products {
    std::map<std::string, Location> fused;
    std::map<std::string, Location> rounded;
  };

  std::map<Location, Sums> by_line;
  std::set<Location> divisions; ///< the lines that divide floats exactly
  Products products;
  Products by_address; ///< the same, where loads at different offsets are told apart
};

Fusion read_fusion(const KernelFacts &facts);
/// Throws MissingTool without a disassembler.
Fusion read_fusion(const Build &build, const Kernel &kernel);

/// How `after` departs from `before`, as in "a multiply and an add at a.cu:7 are now fused". Empty
/// if it does not. Both must have the same line numbers; either may have its loops unrolled
/// further.
std::string other_rounding(const Fusion &before, const Fusion &after);

/// False where the options forbid the compiler to fuse anything.
bool may_fuse(const Unit &unit);

} // namespace spillway
