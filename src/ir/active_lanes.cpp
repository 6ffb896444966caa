#include "ir/active_lanes.h"

#include <llvm/IR/PatternMatch.h>

namespace spillway {

using namespace llvm;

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
  const bool picks =
      compare != nullptr && compare->isEquality() && compare->isTrueWhenEqual() == wanted;
  return picks ? std::nullopt : std::optional(mask);
}

} // namespace spillway
