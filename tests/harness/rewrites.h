#pragma once

#include "fit/binary_evaluator.h"

namespace spillway {

/// A random kernel, and all that `fit` can do to it, whether that pays or not.
class Rewrites {
public:
  struct One {
    Schedule plan;
    std::optional<PassOptions> passes;
  };
  struct Made {
    std::string code;
    Strings kinds; ///< of the moves and passes that changed it
    std::string description;
    std::string ptx; ///< of a cubin that the passes made
  };

  /// Writes the source into the current folder. An empty `compiler` is the language's usual one.
  Rewrites(unsigned seed, Language language, const std::string &target,
           const std::string &compiler = "");

  std::string source(const One &one) const;
  Made llvm_ir(const One &one) const;
  Made binary(const One &one) const;

  std::vector<One> all;

private:
  Compiled compiled_;
  Edits none_;
  std::vector<FitJob> jobs_;
};

} // namespace spillway
