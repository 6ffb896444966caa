// Why a kernel's figures differ between two builds.
#pragma once

#include "analysis/explanation.h"

namespace spillway {

struct Cause {
  enum Kind { loop, holder, allocation, spill, shared_memory, barriers, launch, scalar_registers };
  Kind kind = loop;
  Location place; ///< in the new source; line 0 for what has none, or is gone
  std::string text;
  int before = 0; ///< copies of a loop's body (its instructions, in a binary), registers or bytes
  int after = 0;
  bool is_incidental = false; ///< it changed, but does not account for the registers or the waves

  bool is_about_registers() const { return kind <= spill; }
};
constexpr std::array cause_names{"loop",          "holder",   "allocation", "spill",
                                 "shared_memory", "barriers", "launch",     "scalar_registers"};

/// What weighs most comes first. The holders and the allocation sum to the change in registers.
std::vector<Cause> causes_of_change(const Explanation &before, const Explanation &after);

/// Whether its source was at hand, so that its values have names and its lines their text.
bool has_source(const Explanation &one);

} // namespace spillway
