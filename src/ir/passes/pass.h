// Shared by the passes. Nothing outside this folder includes it.
#pragma once

#include "ir/passes/eviction.h"
#include "ir/passes/passes.h"
#include "ir/passes/slots.h"

namespace spillway {

struct PassContext {
  llvm::Function &kernel;
  Vendor vendor;
  const PassOptions &options;
  int goal = 0; ///< the pressure to get down to, as the model counts it
  PassCounts counts;
};

/// A copy that the code generator cannot see through, or it would merge and hoist what reads it.
llvm::Value *hidden(llvm::IRBuilder<> &builder, llvm::Value *value, Vendor vendor);

/// A product that the code generator may fuse with a sum. Parted from that, it would be rounded.
bool may_be_fused(const llvm::Instruction &value);

void split_vectors(llvm::Function &kernel);
void scalarise(PassContext &context);
void recompute(PassContext &context);
void demote_values(PassContext &context, Slots &slots);
void demote_arrays(PassContext &context, Slots &slots);

} // namespace spillway
