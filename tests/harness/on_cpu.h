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

  /// The last one that was built. Each launch may print a line with its arguments.
  std::string run_again(const Strings &arguments, bool shows_launches = false) const;

  enum class Races { pass, fail };
  explicit OnCpu(Races races = Races::pass);

private:
  TempDir scratch_;
  Strings compiler_;
};

} // namespace spillway
