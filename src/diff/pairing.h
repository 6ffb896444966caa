// Finds each kernel of one build in another. A wrong pair can give a false regression and a missed
// one can hide a true one, so the surest evidence is used first, and the rest only on what is left.
#pragma once

#include "analysis/explanation.h"

namespace spillway {

struct KernelPair {
  /// What the two have in common, the surest first.
  enum Basis {
    signature,
    lambda,
    name,
    template_arguments,
    identifier,
    code,
    likeness,
    parameters
  };
  size_t before = 0;
  size_t after = 0;
  Basis basis = signature;
};

std::vector<KernelPair> pair_kernels(const std::vector<Explanation> &before,
                                     const std::vector<Explanation> &after);

} // namespace spillway
