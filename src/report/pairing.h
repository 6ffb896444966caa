// Finds each kernel of one build in another. A wrong pair would give a false regression, so a
// kernel with two equal claims stays alone.
#pragma once

#include "analysis/explanation.h"

namespace spillway {

struct KernelPair {
  /// What the two have in common, the surest first.
  enum Basis { signature, name, template_arguments, identifier, code, likeness };
  size_t before = 0;
  size_t after = 0;
  Basis basis = signature;
};

std::vector<KernelPair> pair_kernels(const std::vector<Explanation> &before,
                                     const std::vector<Explanation> &after);

} // namespace spillway
