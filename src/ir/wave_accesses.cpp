#include "ir/wave_accesses.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace spillway {
namespace {

using namespace llvm;
using Mask = uint64_t;

/// The lanes for which `condition` can be `wanted`. A bounds check is taken to let all through;
/// nothing where an equality, which picks a few, cannot be worked out.
std::optional<Mask> lanes_where(LaneEvaluator &wave, const Value *condition, bool wanted,
                                int depth = 0) {
  using namespace PatternMatch;
  const Lanes lanes = wave.of(condition);
  Mask mask = ~Mask{0};
  if (lanes.exact()) {
    for (size_t t = 0; t < 64; ++t)
      if ((lanes.values.size() > 1 && t >= lanes.values.size()) || (lanes.at(t) != 0) != wanted)
        mask &= ~(Mask{1} << t);
    return mask;
  }
  const Value *a = nullptr;
  const Value *b = nullptr;
  if (lanes.uniform() || depth > 16) return mask;
  // Lifted PTX keeps its predicates as integers.
  if (PatternMatch::match(condition, m_ZExt(m_Value(a))) ||
      PatternMatch::match(condition, m_SpecificICmp(ICmpInst::ICMP_NE, m_Value(a), m_Zero())))
    if (isa<ZExtInst, BinaryOperator>(condition) || isa<ZExtInst>(a) ||
        (a->getType()->isIntegerTy(64) && isa<BinaryOperator>(a) &&
         cast<BinaryOperator>(a)->isBitwiseLogicOp()))
      return lanes_where(wave, a, wanted, depth + 1);
  if (PatternMatch::match(condition, m_Xor(m_Value(a), m_One())))
    return lanes_where(wave, a, !wanted, depth + 1);
  const bool both = PatternMatch::match(
      condition, m_CombineOr(m_And(m_Value(a), m_Value(b)), m_LogicalAnd(m_Value(a), m_Value(b))));
  if (both || PatternMatch::match(condition, m_CombineOr(m_Or(m_Value(a), m_Value(b)),
                                                         m_LogicalOr(m_Value(a), m_Value(b))))) {
    const auto first = lanes_where(wave, a, wanted, depth + 1);
    const auto second = lanes_where(wave, b, wanted, depth + 1);
    if (!first || !second) return std::nullopt;
    return both == wanted ? *first & *second : *first | *second;
  }
  const auto *compare = dyn_cast<ICmpInst>(condition);
  const bool picks =
      compare != nullptr && compare->isEquality() && compare->isTrueWhenEqual() == wanted;
  return picks ? std::nullopt : std::optional(mask);
}

class AccessFinder {
public:
  AccessFinder(const FlatKernel &kernel, const KernelShape &shape, const DominatorTree &dominators)
      : kernel_(kernel), shape_(shape), dominators_(dominators),
        threads_(std::min<int64_t>(shape.block.wave_size, volume(shape.block.size))),
        wave_(shape, threads_) {}

  std::vector<WaveAccess> find() {
    for (const llvm::Instruction &instruction : instructions(*kernel_.function)) {
      const Value *pointer = getLoadStorePointerOperand(&instruction);
      const unsigned space =
          pointer != nullptr ? getLoadStoreAddressSpace(&instruction) : generic_space;
      if (space != global_space && space != shared_space) continue;
      const Lanes address = wave_.of(pointer);
      if (space == shared_space && (!address.known || address.strided()))
        add_first_trips(instruction);
      else
        add(instruction, wave_, masks_);
    }
    return std::move(found_);
  }

private:
  using Masks = DenseMap<const BasicBlock *, std::optional<Mask>>;

  std::optional<Mask> active_in(const BasicBlock *block, LaneEvaluator &wave, Masks &masks) const {
    std::vector<const BasicBlock *> path;
    for (const DomTreeNode *node = dominators_.getNode(block);
         node != nullptr && !masks.contains(node->getBlock()); node = node->getIDom())
      path.push_back(node->getBlock());
    for (const BasicBlock *step : reverse(path)) {
      const DomTreeNode *above = dominators_.getNode(step)->getIDom();
      std::optional<Mask> mask = above == nullptr ? ~Mask{0} : masks.at(above->getBlock());
      const llvm::Instruction *jump = step->getSinglePredecessor() != nullptr
                                          ? step->getSinglePredecessor()->getTerminator()
                                          : nullptr;
      if (const auto *branch = dyn_cast_or_null<BranchInst>(jump);
          mask && branch != nullptr && branch->isConditional()) {
        const auto here =
            lanes_where(wave, branch->getCondition(), branch->getSuccessor(0) == step);
        mask = here ? std::optional(*mask & *here) : std::nullopt;
      } else if (isa_and_nonnull<SwitchInst>(jump) && !wave.of(jump->getOperand(0)).uniform()) {
        mask.reset();
      }
      masks[step] = mask;
    }
    return masks.lookup(block);
  }

  void add(const llvm::Instruction &instruction, LaneEvaluator &wave, Masks &masks) {
    const Lanes address = wave.of(getLoadStorePointerOperand(&instruction));
    if (!address.known || address.uniform()) return;
    const auto active = active_in(instruction.getParent(), wave, masks);
    const bool shared = getLoadStoreAddressSpace(&instruction) == shared_space;
    if (!active || (shared && address.strided())) return;
    WaveAccess access{.site = kernel_.site_of(instruction),
                      .space = shared ? Space::shared : Space::global,
                      .writes = isa<StoreInst>(instruction),
                      .bytes = static_cast<int>(instruction.getDataLayout().getTypeStoreSize(
                          getLoadStoreType(&instruction))),
                      .unknown_stride = address.strided()};
    for (int t = 0; t < threads_; ++t)
      access.offsets.push_back(
          (*active >> t & 1) == 0
              ? std::nullopt
              : std::optional(address.at(t) + (address.strided()
                                                   ? address.strides[t] * WaveAccess::large_stride
                                                   : 0)));
    const Value *stride = address.stride;
    while (const auto *conversion = dyn_cast_or_null<CastInst>(stride))
      stride = conversion->getOperand(0);
    if (const auto *parameter = dyn_cast_or_null<Argument>(stride))
      access.stride_parameter = parameter->getArgNo();
    if (!access.site.locations.empty()) found_.push_back(std::move(access));
  }

  /// A stride that changes from trip to trip, as in a tree reduction, is known in each.
  void add_first_trips(const llvm::Instruction &instruction) {
    constexpr int trips = 5;
    const llvm::Loop *loop = shape_.loops.getLoopFor(instruction.getParent());
    if (loop == nullptr || loop->getLoopPredecessor() == nullptr || loop->getLoopLatch() == nullptr)
      return;
    auto &waves = trips_[loop];
    while (waves.size() < trips) {
      LaneEvaluator &before = waves.empty() ? wave_ : waves.back().first;
      const BasicBlock *from = waves.empty() ? loop->getLoopPredecessor() : loop->getLoopLatch();
      LaneEvaluator next(shape_, threads_);
      for (const PHINode &phi : loop->getHeader()->phis())
        next.pin(&phi, before.of(phi.getIncomingValueForBlock(from)));
      waves.emplace_back(std::move(next), Masks{});
    }
    const auto *latch = dyn_cast<BranchInst>(loop->getLoopLatch()->getTerminator());
    for (auto &[wave, masks] : waves) {
      add(instruction, wave, masks);
      if (latch != nullptr && latch->isConditional() &&
          lanes_where(wave, latch->getCondition(), latch->getSuccessor(0) == loop->getHeader()) ==
              Mask{0})
        break;
    }
  }

  const FlatKernel &kernel_;
  const KernelShape &shape_;
  const DominatorTree &dominators_;
  int threads_;
  LaneEvaluator wave_;
  Masks masks_;
  std::map<const llvm::Loop *, std::vector<std::pair<LaneEvaluator, Masks>>> trips_;
  std::vector<WaveAccess> found_;
};

} // namespace

std::vector<WaveAccess> find_wave_accesses(const FlatKernel &kernel, const KernelShape &shape,
                                           const DominatorTree &dominators) {
  return AccessFinder(kernel, shape, dominators).find();
}

} // namespace spillway
