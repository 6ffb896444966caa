// Compute shaders as LLVM IR, so that the proofs on divergence serve them too.
#pragma once

#include "machine/spirv.h"
#include "support/dim3.h"

namespace spillway {

struct ShaderToLift {
  const Spirv *module;
  EntryPoint entry;
  Dim3 block;
  int wave_size;
};

/// A function for each, with all its calls inlined. As in lifted PTX, every scalar is a 64-bit
/// integer, and what is neither integer arithmetic nor control is a call of a `ptx.` function.
/// Memory is left out: what is read from it depends on the indices alone.
std::string lift_spirv(const std::vector<ShaderToLift> &shaders);

} // namespace spillway
