// Triton's cache holds a kernel once for each set of parameters, in folders named by a hash.
#pragma once

#include "toolchain/inputs.h"

namespace spillway {

/// Has the inputs from such a cache name their kernels by those parameters, as in
/// `add<num_warps=4, num_stages=3, tile=1024, x=*f16>`.
void name_triton_variants(std::vector<Input> &inputs);

} // namespace spillway
