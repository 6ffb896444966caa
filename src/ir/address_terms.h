// An address as a sum of values, each times a constant.
#pragma once

#include "ir/lanes.h"

#include <map>

namespace spillway {

struct AddressTerms {
  std::map<const llvm::Value *, int64_t> factors;
  int64_t constant = 0;
};

class AddressReader {
public:
  AddressReader(const KernelShape &shape, LaneEvaluator &wave) : shape_(shape), wave_(wave) {}

  const AddressTerms &terms_of(const llvm::Value *address, int depth = 0);
  WaveAccess::Beside beside_stride(const llvm::Value *address, int depth = 0);

private:
  AddressTerms read(const llvm::Value *value, int depth);
  bool adds(const llvm::BinaryOperator &step);
  WaveAccess::Beside beside_in(const llvm::PHINode &phi, int depth);

  const KernelShape &shape_;
  LaneEvaluator &wave_;
  std::unordered_map<const llvm::Value *, AddressTerms> known_;
};

} // namespace spillway
