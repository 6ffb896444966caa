#include "ir/address_terms.h"

#include <llvm/IR/Module.h>

namespace spillway {
namespace {

using namespace llvm;
using Opcode = llvm::Instruction;

constexpr int deepest_sum = 64;
constexpr int deepest_phi = 4;

/// Wraps, as the machine does.
void add_to(AddressTerms &sum, const AddressTerms &more, uint64_t times) {
  sum.constant = sum.constant + more.constant * times;
  for (const auto &[value, factor] : more.factors) sum.factors[value] += factor * times;
  std::erase_if(sum.factors, [](const auto &term) { return term.second == 0; });
}

bool is_block_index(const Value *value) {
  const auto *call = dyn_cast<CallInst>(value);
  const StringRef name = call != nullptr ? call->getCalledOperand()->getName() : "";
  return name == "ptx.ctaid" || name.starts_with("llvm.amdgcn.workgroup.id");
}

} // namespace

const AddressTerms &AddressReader::terms_of(const Value *address, int depth) {
  if (const auto found = known_.find(address); found != known_.end()) return found->second;
  AddressTerms terms = read(address, depth);
  return known_[address] = std::move(terms);
}

/// An `or` does where it sets bits that no lane has.
bool AddressReader::adds(const BinaryOperator &step) {
  if (step.getOpcode() != Opcode::Or) return step.getOpcode() == Opcode::Add;
  if (cast<PossiblyDisjointInst>(step).isDisjoint()) return true;
  const Lanes left = wave_.of(step.getOperand(0));
  const Lanes right = wave_.of(step.getOperand(1));
  return right.exact() && right.uniform() && left.known && !left.strided() &&
         right.at(0) >> std::min(left.zero_bits, 63) == 0 &&
         none_of(left.values, [&](int64_t value) { return (value & right.at(0)) != 0; });
}

AddressTerms AddressReader::read(const Value *value, int depth) {
  if (const auto *number = dyn_cast<ConstantInt>(value);
      number != nullptr && number->getBitWidth() <= 64)
    return {.constant = number->getSExtValue()};
  AddressTerms itself{{{value, 1}}};
  const auto *made = dyn_cast<llvm::Instruction>(value);
  if (made == nullptr || depth > deepest_sum) return itself;
  const auto operand = [&](int i) { return terms_of(made->getOperand(i), depth + 1); };
  if (isa<CastInst, FreezeInst>(made))
    return made->getOperand(0)->getType()->isIntOrPtrTy() ? operand(0) : itself;
  AddressTerms sum;
  if (const auto *element = dyn_cast<GEPOperator>(made)) {
    const unsigned bits =
        made->getDataLayout().getIndexSizeInBits(element->getPointerAddressSpace());
    SmallMapVector<Value *, APInt, 4> indices;
    APInt offset(bits, 0);
    if (bits > 64 || !element->collectOffset(made->getDataLayout(), bits, indices, offset))
      return itself;
    sum.constant = offset.getSExtValue();
    add_to(sum, operand(0), 1);
    for (const auto &[index, size] : indices)
      add_to(sum, terms_of(index, depth + 1), size.getSExtValue());
    return sum;
  }
  const auto *step = dyn_cast<BinaryOperator>(made);
  if (step == nullptr) return itself;
  const unsigned opcode = step->getOpcode();
  if (adds(*step) || opcode == Opcode::Sub) {
    add_to(sum, operand(0), 1);
    add_to(sum, operand(1), opcode == Opcode::Sub ? -1 : 1);
  } else if ((opcode == Opcode::Mul || opcode == Opcode::Shl) && operand(1).factors.empty()) {
    add_to(sum, operand(0),
           opcode == Opcode::Mul ? operand(1).constant : uint64_t{1} << (operand(1).constant & 63));
  } else if (opcode == Opcode::Mul && operand(0).factors.empty()) {
    add_to(sum, operand(1), operand(0).constant);
  } else {
    return itself;
  }
  return sum;
}

WaveAccess::Beside AddressReader::beside_in(const PHINode &phi, int depth) {
  WaveAccess::Beside most = WaveAccess::nothing;
  for (const Value *input : phi.incoming_values()) {
    const AddressTerms &terms = terms_of(input);
    if (terms.factors.contains(&phi) && terms.constant != 0) return WaveAccess::index;
    if (!terms.factors.contains(&phi) && depth < deepest_phi)
      most = std::max(most, beside_stride(input, depth + 1));
  }
  return most;
}

WaveAccess::Beside AddressReader::beside_stride(const Value *address, int depth) {
  WaveAccess::Beside most = WaveAccess::nothing;
  bool has_pointer = false;
  for (const auto &[value, factor] : terms_of(address).factors) {
    const auto *step = dyn_cast<BinaryOperator>(value);
    if (step != nullptr && (step->getOpcode() == Opcode::Mul || step->getOpcode() == Opcode::Shl))
      continue;
    if (const auto *phi = dyn_cast<PHINode>(value))
      most = std::max(most, beside_in(*phi, depth));
    else if (is_block_index(value) ||
             (shape_.divergence.depends_on_thread(value) && !wave_.of(value).strided()))
      most = WaveAccess::index;
    else if (!shape_.divergence.depends_on_thread(value) &&
             (factor != 1 || std::exchange(has_pointer, true)))
      most = std::max(most, WaveAccess::offset);
  }
  return most;
}

} // namespace spillway
