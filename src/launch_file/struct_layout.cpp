#include "launch_file/struct_layout.h"

#include <llvm/Support/MathExtras.h>

namespace spillway {
namespace {

/// OpenCL aligns a vector to its size, and CUDA to at most 16 bytes.
uint64_t alignment_of(const ElementType &type, Api api) {
  return api == Api::cuda ? std::min(type.bytes(), 16) : type.bytes();
}

} // namespace

StructLayout layout_of(const ArgumentSpec &argument, Api api) {
  if (argument.kind == ArgumentSpec::scalar)
    return {argument.bytes.size(), alignment_of(argument.type, api), {{0, &argument}}};
  if (argument.kind != ArgumentSpec::structure)
    return {sizeof(uint64_t), alignof(uint64_t), {{0, &argument}}};
  StructLayout whole;
  for (const ArgumentSpec &member : argument.members) {
    const StructLayout own = layout_of(member, api);
    const uint64_t start = llvm::alignTo(whole.size, own.alignment);
    for (const auto &[offset, leaf] : own.leaves) whole.leaves.emplace_back(start + offset, leaf);
    whole.size = start + own.size;
    whole.alignment = std::max(whole.alignment, own.alignment);
  }
  whole.size = llvm::alignTo(whole.size, whole.alignment);
  return whole;
}

} // namespace spillway
