#include "ir/wave_accesses.h"

#include "ir/active_lanes.h"
#include "ir/address_terms.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <set>

namespace spillway {
namespace {

using namespace llvm;
using Mask = LaneMask;

/// The least distance between two lanes.
int64_t step_of(const WaveAccess &access) {
  std::set<int64_t> places;
  for (const auto &offset : access.offsets)
    if (offset) places.insert(*offset);
  int64_t step = WaveAccess::large_stride;
  for (auto at = places.begin(); at != places.end() && std::next(at) != places.end(); ++at)
    step = std::min<uint64_t>(step, static_cast<uint64_t>(*std::next(at)) - *at);
  return step;
}

class AccessFinder {
public:
  AccessFinder(const FlatKernel &kernel, const KernelShape &shape, const DominatorTree &dominators)
      : kernel_(kernel), shape_(shape), dominators_(dominators),
        threads_(std::min<int64_t>(shape.block.wave_size, volume(shape.block.size))),
        wave_(shape, threads_), addresses_(shape, wave_) {}

  std::vector<WaveAccess> find() {
    for (const llvm::Instruction &instruction : instructions(*kernel_.function)) {
      const Value *pointer = getLoadStorePointerOperand(&instruction);
      const unsigned space =
          pointer != nullptr ? getLoadStoreAddressSpace(&instruction) : generic_space;
      if (space != global_space && space != shared_space && space != constant_space) continue;
      const Lanes address = wave_.of(pointer);
      if (space == shared_space && (!address.known || address.strided()))
        add_first_trips(instruction);
      else
        add(instruction, wave_, masks_);
    }
    add_groups();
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
    const unsigned space = getLoadStoreAddressSpace(&instruction);
    const bool shared = space == shared_space;
    const auto special = kernel_.special_accesses.find(&instruction);
    const SpecialAccess shape =
        special != kernel_.special_accesses.end() ? special->second : SpecialAccess{};
    if (!active || (shared && address.strided())) return;
    WaveAccess access{.site = kernel_.site_of(instruction),
                      .space = shared                  ? Space::shared
                               : space == global_space ? Space::global
                                                       : Space::constant,
                      .writes = isa<StoreInst>(instruction),
                      .bytes = static_cast<int>(instruction.getDataLayout().getTypeStoreSize(
                          getLoadStoreType(&instruction))),
                      .unknown_stride = address.strided(),
                      .form = shape.form};
    for (int t = 0; t < threads_; ++t)
      access.offsets.push_back(
          (*active >> t & 1) == 0 || t >= shape.lanes
              ? std::nullopt
              : std::optional(address.at(t) + (address.strided()
                                                   ? address.strides[t] * WaveAccess::large_stride
                                                   : 0)));
    const Value *stride = address.stride;
    while (const auto *conversion = dyn_cast_or_null<CastInst>(stride))
      stride = conversion->getOperand(0);
    if (const auto *parameter = dyn_cast_or_null<Argument>(stride))
      access.stride_parameter = parameter->getArgNo();
    if (access.site.locations.empty()) return;
    if (access.unknown_stride)
      access.beside_stride = addresses_.beside_stride(getLoadStorePointerOperand(&instruction));
    found_.push_back(std::move(access));
    instructions_.push_back(&instruction);
  }

  /// Accesses by their constant distance, and their places in `found_`.
  using Run = std::multimap<int64_t, size_t>;

  void add_groups() {
    using Factors = decltype(AddressTerms::factors);
    std::map<std::pair<bool, Factors>, Run> alike;
    for (const auto &[i, instruction] : enumerate(instructions_)) {
      if (found_[i].space != Space::global) continue;
      const AddressTerms &terms = addresses_.terms_of(getLoadStorePointerOperand(instruction));
      alike[{found_[i].writes, terms.factors}].emplace(terms.constant, i);
    }
    for (const auto &[key, run] : alike)
      for (auto first = run.begin(), end = first; first != run.end(); first = end) {
        const uint64_t step = step_of(found_[first->second]);
        while (end != run.end() && static_cast<uint64_t>(end->first) - first->first < step) ++end;
        add_group(Run(first, end));
      }
  }

  void add_group(const Run &run) {
    WaveAccess::Group group{.number = static_cast<int>(run.begin()->second) + 1, .accesses = 0};
    std::set<int64_t> bytes;
    std::set<size_t> members;
    for (const auto &[offset, i] : run) {
      const size_t before = bytes.size();
      for (int byte = 0; byte < found_[i].bytes; ++byte)
        bytes.insert(offset - run.begin()->first + byte);
      group.accesses += bytes.size() > before ? 1 : 0;
      members.insert(i);
    }
    group.bytes = bytes.size();
    group.span = bytes.empty() ? 0 : *bytes.rbegin() + 1;
    const bool writes = found_[*members.begin()].writes;
    for (const llvm::Instruction *at = instructions_[*members.begin()];
         at != nullptr && at != instructions_[*members.rbegin()] && !group.crossed;
         at = at->getNextNode())
      group.crossed = (writes ? isa<LoadInst>(at) : isa<StoreInst>(at)) &&
                      getLoadStoreAddressSpace(at) == global_space;
    for (const size_t i : members) found_[i].group = group;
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
  AddressReader addresses_;
  Masks masks_;
  std::map<const llvm::Loop *, std::vector<std::pair<LaneEvaluator, Masks>>> trips_;
  std::vector<WaveAccess> found_;
  std::vector<const llvm::Instruction *> instructions_; ///< one for each of those
};

} // namespace

std::vector<WaveAccess> find_wave_accesses(const FlatKernel &kernel, const KernelShape &shape,
                                           const DominatorTree &dominators) {
  return AccessFinder(kernel, shape, dominators).find();
}

} // namespace spillway
