#include "ir/lanes.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

namespace spillway {
namespace {

using namespace llvm;
using Numbers = Lanes::Numbers;
using Opcode = llvm::Instruction;

Lanes exactly(Numbers values) {
  if (all_equal(values)) values.resize(1);
  return {.known = true, .values = std::move(values)};
}

Lanes some_uniform(int zero_bits = 0) {
  return {.known = true, .zero_bits = std::min(zero_bits, 63)};
}

int trailing_zeros(int64_t number) { return std::countr_zero(static_cast<uint64_t>(number)); }

/// The zero bits that a value has in every thread.
int low_zeros(const Lanes &lanes) {
  int zeros = lanes.strided() ? 0 : lanes.zero_bits;
  for (int64_t value : lanes.values) zeros = std::min(zeros, trailing_zeros(value));
  return zeros;
}

template <typename Combine> Numbers each(const Numbers &a, const Numbers &b, Combine combine) {
  Numbers result(std::max(a.size(), b.size()));
  for (size_t t = 0; t < result.size(); ++t)
    result[t] = combine(a[a.size() == 1 ? 0 : t], b[b.size() == 1 ? 0 : t]);
  if (all_equal(result)) result.resize(1);
  return result;
}

int64_t compute(unsigned opcode, int64_t a, int64_t b) {
  const uint64_t x = a;
  const uint64_t y = b;
  switch (opcode) {
  case Opcode::Add: return x + y;
  case Opcode::Sub: return x - y;
  case Opcode::Mul: return x * y;
  case Opcode::Shl: return x << (y & 63);
  case Opcode::LShr: return x >> (y & 63);
  case Opcode::AShr: return a >> (y & 63);
  case Opcode::And: return a & b;
  case Opcode::Or: return a | b;
  case Opcode::Xor: return a ^ b;
  case Opcode::SDiv:
  case Opcode::UDiv: return b > 0 ? a / b : 0;
  default: return b > 0 ? a % b : 0;
  }
}

Numbers each(unsigned opcode, const Numbers &a, const Numbers &b) {
  return each(a, b, [&](int64_t x, int64_t y) { return compute(opcode, x, y); });
}

Lanes sum(unsigned opcode, const Lanes &a, const Lanes &b) {
  if (a.strided() && b.strided() && a.stride != b.stride && a.strides != b.strides) return {};
  // Two unknown strides in one direction add up to one; they are not known to cancel.
  if (a.strided() && b.strided() && opcode == Opcode::Sub) return {};
  return {.known = true,
          .values = each(opcode, a.values, b.values),
          .strides = each(opcode, a.strides, b.strides),
          .zero_bits = std::min(a.zero_bits, b.zero_bits),
          .stride = a.strided() ? a.stride : b.stride};
}

Lanes product(const Lanes &a, const Lanes &b, const Value *factor) {
  if (!b.uniform()) return {};
  if (b.exact())
    return {.known = true,
            .values = each(Opcode::Mul, a.values, b.values),
            .strides = each(Opcode::Mul, a.strides, b.values),
            .zero_bits = std::min(Lanes::all_bits, a.zero_bits + trailing_zeros(b.at(0))),
            .stride = a.stride};
  if (a.uniform()) return some_uniform(low_zeros(a) + low_zeros(b));
  if (a.strided() && a.values.size() > 1) return {};
  return {.known = true,
          .strides = a.strided() ? a.strides : a.values,
          .zero_bits = 0,
          .stride = factor};
}

/// Bit operations that touch only the bits below U, or keep all of U's.
Lanes bitwise(unsigned opcode, const Lanes &a, const Lanes &b) {
  if (a.strided() || !b.exact()) return {};
  const auto high_bits_are = [&](int64_t fill) {
    return all_of(b.values, [&](int64_t value) { return value >> a.zero_bits == fill; });
  };
  Lanes result = a;
  result.values = each(opcode, a.values, b.values);
  if (high_bits_are(0)) return opcode == Opcode::And ? exactly(result.values) : result;
  // A mask that also clears the top bits only says that the index is small.
  const int64_t mask = b.at(0);
  const bool keeps_high = b.uniform() && a.zero_bits < 16 && (~mask & 0xffffff) >> a.zero_bits == 0;
  return opcode == Opcode::And && keeps_high ? result : Lanes{};
}

Lanes shifted_right(const Lanes &a, int64_t bits) {
  if (a.strided() || bits < 0 || bits > a.zero_bits) return {};
  return {.known = true,
          .values = each(Opcode::AShr, a.values, {bits}),
          .zero_bits = a.zero_bits - static_cast<int>(bits)};
}

Lanes arithmetic(const BinaryOperator &op, const Lanes &a, const Lanes &b) {
  const unsigned opcode = op.getOpcode();
  if (a.exact() && b.exact()) return exactly(each(opcode, a.values, b.values));
  const bool constant = b.exact() && b.uniform();
  const bool power = constant && b.at(0) > 0 && isPowerOf2_64(b.at(0));
  switch (opcode) {
  case Opcode::Add:
  case Opcode::Sub: return sum(opcode, a, b);
  case Opcode::Mul:
    return b.uniform() && (b.exact() || !a.uniform()) ? product(a, b, op.getOperand(1))
                                                      : product(b, a, op.getOperand(0));
  case Opcode::Shl:
    return constant      ? product(a, exactly({compute(opcode, 1, b.at(0))}), nullptr)
           : b.uniform() ? product(a, some_uniform(), op.getOperand(1))
                         : Lanes{};
  case Opcode::LShr:
  case Opcode::AShr:
    // The sign of an index, by which a signed division by a power of two is corrected.
    if (constant && (b.at(0) == 31 || b.at(0) == 63) && !a.uniform() &&
        all_of(a.values, [](int64_t v) { return v >= 0; }))
      return exactly({0});
    return constant ? shifted_right(a, b.at(0)) : Lanes{};
  case Opcode::SDiv:
  case Opcode::UDiv: return power ? shifted_right(a, trailing_zeros(b.at(0))) : Lanes{};
  case Opcode::SRem:
  case Opcode::URem: return power ? bitwise(Opcode::And, a, exactly({b.at(0) - 1})) : Lanes{};
  default: break;
  }
  if (opcode == Opcode::Or && cast<PossiblyDisjointInst>(op).isDisjoint())
    return sum(Opcode::Add, a, b);
  return b.exact() ? bitwise(opcode, a, b) : bitwise(opcode, b, a);
}

/// Threads agree on `a < b` when all their differences lie between the same two multiples of U's
/// step.
Lanes comparison(const ICmpInst &compare, const Lanes &a, const Lanes &b) {
  if (a.exact() && b.exact())
    return exactly(each(a.values, b.values, [&](int64_t x, int64_t y) {
      return ICmpInst::compare(APInt(64, x, true), APInt(64, y, true), compare.getPredicate()) ? 1
                                                                                               : 0;
    }));
  const Lanes difference = sum(Opcode::Sub, a, b);
  if (!difference.known || difference.strided() || difference.uniform())
    return difference.uniform() ? some_uniform() : Lanes{};
  if (compare.isEquality()) return {};
  const auto predicate = compare.getSignedPredicate();
  const int64_t bias = predicate == ICmpInst::ICMP_SLE || predicate == ICmpInst::ICMP_SGT ? 1 : 0;
  const Numbers windows =
      each(Opcode::AShr, each(Opcode::Sub, difference.values, {bias}), {difference.zero_bits});
  return windows.size() == 1 ? some_uniform() : Lanes{};
}

/// What holds of a value that is one or the other, the same one in all threads.
Lanes either(const Lanes &a, const Lanes &b) {
  const Numbers difference = each(Opcode::Sub, a.values, b.values);
  if (!a.known || !b.known || a.strides != b.strides || difference.size() > 1) return {};
  Lanes result = a;
  result.zero_bits = std::min({a.zero_bits, b.zero_bits, trailing_zeros(difference[0])});
  return result;
}

Lanes choice(const Lanes &condition, const Lanes &a, const Lanes &b) {
  if (condition.exact() && condition.uniform()) return condition.at(0) != 0 ? a : b;
  if (!condition.exact() || !a.exact() || !b.exact())
    return condition.uniform() ? either(a, b) : Lanes{};
  Numbers values(condition.values.size());
  for (size_t t = 0; t < values.size(); ++t) values[t] = (condition.at(t) != 0 ? a : b).at(t);
  return exactly(values);
}

Lanes converted(const CastInst &conversion, const Lanes &a) {
  const Type *from = conversion.getSrcTy();
  const Type *to = conversion.getDestTy();
  if (!from->isIntOrPtrTy() || !to->isIntOrPtrTy()) return {};
  const unsigned bits = isa<TruncInst>(conversion)  ? to->getIntegerBitWidth()
                        : isa<ZExtInst>(conversion) ? from->getIntegerBitWidth()
                                                    : 64;
  if (isa<SExtInst>(conversion) && from->isIntegerTy(1)) return product(a, exactly({-1}), nullptr);
  if (bits >= 32) return a;
  const Numbers mask{(int64_t{1} << bits) - 1};
  return a.exact() ? exactly(each(Opcode::And, a.values, mask))
                   : bitwise(Opcode::And, a, exactly(mask));
}

} // namespace

Lanes LaneEvaluator::of(const Value *value) {
  const auto *wanted = dyn_cast<llvm::Instruction>(value);
  if (wanted == nullptr)
    return isa<ConstantInt>(value)
               ? exactly({cast<ConstantInt>(value)->getValue().sextOrTrunc(64).getSExtValue()})
               : some_uniform();
  SetVector<const llvm::Instruction *> slice;
  if (!results_.contains(wanted)) slice.insert(wanted);
  for (size_t i = 0; i < slice.size(); ++i)
    for (const Value *input : slice[i]->operands())
      if (isa<llvm::Instruction>(input) && !results_.contains(input))
        slice.insert(cast<llvm::Instruction>(input));
  auto ordered = slice.takeVector();
  sort(ordered, [&](const auto *a, const auto *b) {
    return kernel_.order.lookup(a) < kernel_.order.lookup(b);
  });
  // Each pass can only lose knowledge. What has not settled by the last one is not known.
  constexpr int most_passes = 24;
  bool changed = true;
  for (int pass = 0; std::exchange(changed, false); ++pass)
    for (const llvm::Instruction *instruction : ordered) {
      const Lanes now = pass < most_passes ? evaluate(*instruction) : Lanes{};
      const auto [entry, is_new] = results_.try_emplace(instruction, now);
      changed |= is_new || std::exchange(entry->second, now) != now;
    }
  return results_.at(wanted);
}

Lanes LaneEvaluator::operand(const llvm::Instruction &user, const Value *value) const {
  if (const auto *number = dyn_cast<ConstantInt>(value);
      number != nullptr && number->getBitWidth() <= 64)
    return exactly({number->getBitWidth() == 1 ? static_cast<int64_t>(number->getZExtValue())
                                               : number->getSExtValue()});
  const auto *made = dyn_cast<llvm::Instruction>(value);
  if (made == nullptr) return some_uniform();
  Lanes lanes = results_.lookup(made);
  // Threads may leave a loop after different numbers of trips.
  const llvm::Loop *loop = kernel_.loops.getLoopFor(made->getParent());
  if (loop == nullptr || loop->contains(&user) || lanes.exact()) return lanes;
  SmallVector<BasicBlock *> exiting;
  loop->getExitingBlocks(exiting);
  return any_of(exiting,
                [&](const BasicBlock *b) {
                  return kernel_.divergence.depends_on_thread(b->getTerminator());
                })
             ? Lanes{}
             : lanes;
}

Lanes LaneEvaluator::of_builtin(const Builtin &builtin) const {
  const Dim3 &size = kernel_.block.size;
  if (builtin.kind == Builtin::block_size) return exactly({size.at(builtin.dimension)});
  const int64_t step = builtin.dimension == 0   ? 1
                       : builtin.dimension == 1 ? size[0]
                                                : size[0] * size[1];
  Numbers values(threads_);
  for (int t = 0; t < threads_; ++t)
    values[t] = builtin.kind == Builtin::lane_index ? t % kernel_.block.wave_size
                                                    : t / step % size.at(builtin.dimension);
  return exactly(values);
}

Lanes LaneEvaluator::of_phi(const PHINode &phi) const {
  if (kernel_.divergence.is_join(phi.getParent()) && !phi.hasConstantOrUndefValue()) return {};
  std::optional<Lanes> result;
  if (const auto before = results_.find(&phi); before != results_.end()) result = before->second;
  for (const Value *input : phi.incoming_values())
    if (!isa<UndefValue>(input) && (!isa<llvm::Instruction>(input) || results_.contains(input)))
      result = result ? either(*result, operand(phi, input)) : operand(phi, input);
  return result.value_or(Lanes{});
}

Lanes LaneEvaluator::of_element(const llvm::Instruction &user, const GEPOperator &step) const {
  const DataLayout &layout = user.getDataLayout();
  const unsigned bits = layout.getIndexSizeInBits(step.getPointerAddressSpace());
  SmallMapVector<Value *, APInt, 4> indices;
  APInt offset(bits, 0);
  if (bits > 64 || !step.collectOffset(layout, bits, indices, offset)) return {};
  Lanes address = operand(user, step.getPointerOperand());
  for (const auto &[index, size] : indices) {
    const Lanes count = operand(user, index);
    if (!address.known || !count.known) return {};
    address = sum(Opcode::Add, address, product(count, exactly({size.getSExtValue()}), nullptr));
  }
  return address.known ? sum(Opcode::Add, address, exactly({offset.getSExtValue()})) : address;
}

Lanes LaneEvaluator::evaluate(const llvm::Instruction &instruction) const {
  if (const auto *phi = dyn_cast<PHINode>(&instruction)) return of_phi(*phi);
  const auto builtin = builtin_of(instruction);
  if (builtin && builtin->kind != Builtin::pure)
    return builtin->kind == Builtin::opaque || builtin->kind == Builtin::barrier
               ? Lanes{}
               : of_builtin(*builtin);
  const auto *load = dyn_cast<LoadInst>(&instruction);
  if (load != nullptr ? load->getPointerAddressSpace() == stack_space
                      : instruction.mayReadOrWriteMemory() && !builtin)
    return {};
  SmallVector<Lanes, 3> in;
  for (const Value *input : instruction.operands()) in.push_back(operand(instruction, input));
  Lanes result;
  if (isa<SelectInst>(instruction)) {
    result = choice(in[0], in[1], in[2]);
  } else if (!all_of(in, [](const Lanes &lanes) { return lanes.known; }) ||
             instruction.getType()->isVectorTy()) {
  } else if (const auto *binary = dyn_cast<BinaryOperator>(&instruction);
             binary != nullptr && binary->getType()->isIntegerTy()) {
    result = arithmetic(*binary, in[0], in[1]);
  } else if (const auto *compare = dyn_cast<ICmpInst>(&instruction)) {
    result = comparison(*compare, in[0], in[1]);
  } else if (const auto *conversion = dyn_cast<CastInst>(&instruction)) {
    result = converted(*conversion, in[0]);
  } else if (const auto *step = dyn_cast<GEPOperator>(&instruction)) {
    result = of_element(instruction, *step);
  } else if (isa<FreezeInst>(instruction)) {
    result = in[0];
  }
  return !result.known && all_of(in, [](const Lanes &lanes) { return lanes.uniform(); })
             ? some_uniform()
             : result;
}

} // namespace spillway
