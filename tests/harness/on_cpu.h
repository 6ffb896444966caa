// Builds a whole CUDA program for the CPU, host code and all, and runs it.
#pragma once

#include "support/files.h"
#include "support/text.h"

namespace spillway {

class OnCpu {
public:
  struct Run {
    bool built = false;
    std::string output; ///< the compiler's, if it did not build
  };

  /// Headers are looked for in the current folder. It is optimised, so that `restrict` has effect.
  Run run(const std::string &program, const Strings &options = {},
          const Strings &arguments = {}) const;

  OnCpu();

private:
  TempDir scratch_;
};

} // namespace spillway
