#include "ir/active_lanes.h"

#include <llvm/IR/PatternMatch.h>

namespace spillway {

using namespace llvm;

namespace {

bool is_remainder(const Value *value, int depth = 0) {
  constexpr int deepest = 4;
  const auto *made = dyn_cast<llvm::Instruction>(value);
  if (!isa_and_nonnull<BinaryOperator, CastInst>(made) || depth == deepest) return false;
  return is_contained({llvm::Instruction::And, llvm::Instruction::SRem, llvm::Instruction::URem},
                      made->getOpcode()) ||
         any_of(made->operands(),
                [&](const Value *input) { return is_remainder(input, depth + 1); });
}

/// The tail of a range is guarded by `i < n % 4` or `i >= n - 2`, and its bulk by `i < n`.
bool may_pick_a_few(LaneEvaluator &wave, const ICmpInst &compare, bool wanted) {
  const bool limit_is_first = wave.of(compare.getOperand(0)).uniform();
  const Value *limit = compare.getOperand(limit_is_first ? 0 : 1);
  const bool first_is_less =
      ICmpInst::isLT(compare.getPredicate()) || ICmpInst::isLE(compare.getPredicate());
  const bool is_upper_limit = (first_is_less != limit_is_first) == wanted;
  return !compare.isEquality() && !wave.of(limit).exact() &&
         (!is_upper_limit || is_remainder(limit));
}

} // namespace

std::optional<LaneMask> lanes_where(LaneEvaluator &wave, const Value *condition, bool wanted,
                                    OnData on_data, int depth) {
  using namespace PatternMatch;
  const Lanes lanes = wave.of(condition);
  LaneMask mask = ~LaneMask{0};
  if (lanes.exact()) {
    for (size_t t = 0; t < 64; ++t)
      if ((lanes.values.size() > 1 && t >= lanes.values.size()) || (lanes.at(t) != 0) != wanted)
        mask &= ~(LaneMask{1} << t);
    return mask;
  }
  const Value *a = nullptr;
  const Value *b = nullptr;
  if (lanes.uniform()) return mask;
  if (depth > 16) return on_data == OnData::all_pass ? std::optional(mask) : std::nullopt;
  // Lifted PTX keeps its predicates as integers.
  if (PatternMatch::match(condition, m_ZExt(m_Value(a))) ||
      PatternMatch::match(condition, m_SpecificICmp(ICmpInst::ICMP_NE, m_Value(a), m_Zero())))
    if (isa<ZExtInst, BinaryOperator>(condition) || isa<ZExtInst>(a) ||
        (a->getType()->isIntegerTy(64) && isa<BinaryOperator>(a) &&
         cast<BinaryOperator>(a)->isBitwiseLogicOp()))
      return lanes_where(wave, a, wanted, on_data, depth + 1);
  if (PatternMatch::match(condition, m_Xor(m_Value(a), m_One())))
    return lanes_where(wave, a, !wanted, on_data, depth + 1);
  const bool both = PatternMatch::match(
      condition, m_CombineOr(m_And(m_Value(a), m_Value(b)), m_LogicalAnd(m_Value(a), m_Value(b))));
  if (both || PatternMatch::match(condition, m_CombineOr(m_Or(m_Value(a), m_Value(b)),
                                                         m_LogicalOr(m_Value(a), m_Value(b))))) {
    const auto first = lanes_where(wave, a, wanted, on_data, depth + 1);
    const auto second = lanes_where(wave, b, wanted, on_data, depth + 1);
    if (!first || !second) return std::nullopt;
    return both == wanted ? *first & *second : *first | *second;
  }
  const auto *compare = dyn_cast<ICmpInst>(condition);
  if (on_data == OnData::not_known &&
      (compare == nullptr ||
       any_of(compare->operands(), [&](const Value *side) { return !wave.of(side).known; })))
    return std::nullopt;
  if (on_data == OnData::not_known && may_pick_a_few(wave, *compare, wanted)) return std::nullopt;
  const bool picks =
      compare != nullptr && compare->isEquality() && compare->isTrueWhenEqual() == wanted;
  return picks ? std::nullopt : std::optional(mask);
}

} // namespace spillway
