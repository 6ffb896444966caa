// The cubins of separate compilation (`-rdc`), before nvlink has joined them.
#pragma once

#include "support/text.h"

#include <set>

namespace spillway {

struct Linkage {
  std::set<std::string> defined;
  std::set<std::string> wanted; ///< from other units, and not from the linker or the driver
};

Linkage linkage_of(std::string_view object);

/// Whether each function of `object` that `linked` has is there byte for byte, but for the
/// instructions that the linker completes.
bool is_linked_into(std::string_view object, std::string_view linked);

/// Of all the code that is no kernel's own.
std::string hash_of_functions(std::string_view linked);

} // namespace spillway
