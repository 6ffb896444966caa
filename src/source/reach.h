// What a kernel may do in any build. The compiler's output and Clang's AST show one build; this is
// read from the tokens of the kernel and of all that it names, in every branch of every `#if`, with
// every definition of every macro.
#pragma once

#include "source/model.h"

namespace spillway {

struct Reach {
  bool is_configurable = false; ///< a template, a macro or an `#if` shapes it
  bool cooperates = false;      ///< shared memory, barriers or warp operations
  /// It may wait for what another thread, another grid or the host writes.
  bool orders_memory = false;
  bool has_static_shared = false;
  bool has_dynamic_shared = false;
  bool has_pointer_variables = false; ///< `__device__` or `__constant__` ones
  bool hides_bounds = false;          ///< it may have launch bounds that cannot be edited
  /// In this dimension it names only the global index and the total number of threads.
  std::array<bool, 3> regroupable{true, true, true};
  std::array<bool, 3> reads_grid{};
};

/// For a kernel whose definition is not found, all of `texts` counts.
Reach reach_of(const FileTexts &texts, const SourceKernel &kernel);

} // namespace spillway
