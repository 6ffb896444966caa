#pragma once

#include "toolchain/build.h"

namespace spillway {

struct CompileTimes {
  std::vector<Cost> stages;
  /// By symbol: the stages that can be run for one kernel alone, which `Cost::name` names.
  std::map<std::string, Cost> kernels;
};

/// Compiles afresh, one process at a time. `built` is the same unit, built with its IR.
CompileTimes time_compile(const Unit &unit, const Build &built, const Strings &kernels,
                          const Limits &limits);

} // namespace spillway
