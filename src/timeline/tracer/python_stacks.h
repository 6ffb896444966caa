#pragma once

#include "support/location.h"

#include <array>
#include <cstdint>
#include <map>
#include <vector>

namespace spillway {

/// Numbers the Python stacks of a process that runs CPython 3.10 to 3.14.
///
/// PyTorch and CuPy give up the interpreter's lock before they call the driver, and to take it
/// there could deadlock. A thread's own frames stand still while it is in a call, so they are read
/// in place, as py-spy reads them.
class PythonStacks {
public:
  PythonStacks();

  /// 0 on a thread that runs no Python.
  uint32_t here();
  /// The innermost line first.
  const std::vector<Location> &at(uint32_t number) const { return lines_.at(number); }

  struct Layout;

private:
  /// A code object, the name of its file, and a place in its bytecode.
  using Frame = std::array<uintptr_t, 3>;

  void read_frames(uintptr_t thread);

  const Layout *layout_ = nullptr;
  uintptr_t code_type_ = 0;
  size_t file_offset_ = 0; ///< in a code object
  std::vector<Frame> frames_;
  std::map<std::vector<Frame>, uint32_t> numbers_;
  std::vector<std::vector<Location>> lines_{{}};
};

} // namespace spillway
