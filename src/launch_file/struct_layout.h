// Where the members of an argument lie, by C's rules for x86-64, which the GPUs follow.
#pragma once

#include "launch_file/launch_file.h"

namespace spillway {

struct StructLayout {
  uint64_t size = 0;
  uint64_t alignment = 1;
  /// All but the structs, at any depth, by their offset.
  std::vector<std::pair<uint64_t, const ArgumentSpec *>> leaves;
};

/// Anything but a struct is its own one leaf.
StructLayout layout_of(const ArgumentSpec &argument, Api api);

} // namespace spillway
