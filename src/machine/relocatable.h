// The cubins of separate compilation (`-rdc`), before nvlink has joined them.
#pragma once

#include "machine/binary.h"

#include <set>

namespace spillway {

struct Linkage {
  std::set<std::string> defined;
  std::set<std::string> wanted; ///< from other units, and not from the linker or the driver
};

/// Whether the linker or the driver defines a symbol.
bool is_supplied(std::string_view name);
Linkage linkage_of(std::string_view object);

/// Whether each function of `objects` that `linked` has is there byte for byte, but for the
/// instructions that the linker completes.
bool are_linked_into(const Strings &objects, std::string_view linked);

/// Of all the code in `linked` but that of its `kernels`.
std::string hash_of_functions(std::string_view linked, const std::vector<Kernel> &kernels);

} // namespace spillway
