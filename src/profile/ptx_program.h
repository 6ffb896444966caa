// A kernel's PTX, and that of the functions beside it, as statements that can be run or probed.
#pragma once

#include "ir/ptx_statement.h"
#include "profile/counts.h"

namespace spillway {

struct PtxOperation : PtxStatement {
  size_t offset = 0; ///< in the text
  bool is_inline_assembly = false;
  int step = -1;

  /// `cp.async` from global to shared memory.
  bool is_async_copy() const { return name() == "cp" && (has("ca") || has("cg")); }
  /// Such a copy is a store and then a load, as its operands come.
  int steps() const { return is_async_copy() ? 2 : 1; }
};

struct PtxVariable {
  std::string function; ///< empty at the module's level
  std::string space;
  std::string name;
  int element_bytes = 0;
  uint64_t count = 1; ///< 0 for dynamic shared memory
  int alignment = 1;
  Strings initial; ///< the first elements
};

struct PtxProgram {
  /// Throws InputError if the kernel is not there.
  PtxProgram(std::string ptx, std::string symbol);

  /// A register or a label, set apart from those of its name in other pairs of braces.
  std::string scoped(const std::string &name, size_t offset) const;

  std::string text;
  std::string kernel;
  std::map<std::string, std::vector<PtxOperation>> functions; ///< the kernel and all that it calls
  std::vector<PtxVariable> variables;
  std::vector<IrStep> steps;
  /// For each name that inner braces declare: where each pair closes, and where it opens.
  std::map<std::string, std::map<size_t, size_t>> inner_names;
};

} // namespace spillway
