#pragma once

#include "profile/portable.h"

namespace spillway {

/// Writes what an `llvm.amdgcn` intrinsic computes, where the builder stands. Null for one that
/// cannot be run. It lays out the records from which a kernel reads its sizes.
llvm::Value *lift_amd_builtin(llvm::CallInst &call, PortableBuilder &builder, const Launch &launch,
                              AddressMap &memory);

} // namespace spillway
