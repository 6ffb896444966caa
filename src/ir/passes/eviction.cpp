#include "ir/passes/eviction.h"

#include <queue>

namespace spillway {
namespace {

using namespace llvm;

/// Uses that are this few instructions apart share a register, however crowded it is.
constexpr int near = 12;

class Planner {
public:
  Planner(const PressureModel &model, int goal) : model_(model), goal_(goal) { refresh(); }

  void refresh() {
    excess_.assign(1, 0);
    for (int registers : model_.pressure) {
      const double over = std::max(0, registers - goal_);
      excess_.push_back(excess_.back() + over * over); // the highest points matter most
    }
  }

  double excess_over(const Ranges &ranges) const {
    double sum = 0;
    for (const Range &range : ranges) sum += excess_[range.end] - excess_[range.begin];
    return sum;
  }

  Eviction plan(llvm::Instruction &value) const {
    std::vector<Need> needs;
    for (llvm::Use &use : value.uses())
      if (model_.point_of(reader_of(use)) >= 0) needs.push_back(need_of(value, use));
    std::ranges::stable_sort(needs, {}, &Need::point);
    Eviction eviction{&value};
    Ranges held;
    const int made = model_.point_of(&value) + 1;
    Range own{made, made};
    for (const Need &need : needs) {
      if (can_last(value, own, need)) {
        own.end = std::max(own.end, need.end);
        continue;
      }
      if (held.empty() || !can_last(*eviction.refills.back().before, held.back(), need)) {
        eviction.refills.push_back({need.before});
        eviction.frequency += model_.frequency_of(*need.before);
        held.push_back({need.point, need.end});
      }
      eviction.refills.back().uses.push_back(need.use);
      held.back().end = std::max(held.back().end, need.end);
    }
    eviction.freed = without(model_.live(&value), united(held, {own}));
    return eviction;
  }

private:
  /// The value must be in a register from `before` up to `end`.
  struct Need {
    llvm::Use *use;
    llvm::Instruction *before;
    int point;
    int end;
  };

  bool has_room(Range range) const { return range.end <= range.begin || excess_over({range}) == 0; }

  Need need_of(const llvm::Instruction &value, llvm::Use &use) const {
    llvm::Instruction *before = reader_of(use);
    int end = model_.point_of(before) + 1;
    for (const llvm::Loop *loop = model_.loops.getLoopFor(before->getParent());
         loop != nullptr && !loop->contains(&value) && loop->getLoopPredecessor() != nullptr &&
         has_room(model_.extent_of(*loop));
         loop = loop->getParentLoop()) {
      before = loop->getLoopPredecessor()->getTerminator();
      end = model_.extent_of(*loop).end;
    }
    return {&use, before, model_.point_of(before), end};
  }

  /// Whether a register that is filled at `source`, and held over `held`, may as well serve `need`.
  bool can_last(const llvm::Instruction &source, Range held, const Need &need) const {
    const BasicBlock *block = need.before->getParent();
    if (source.getParent() == block && need.point - held.end < near) return true;
    const llvm::Loop *loop = model_.loops.getLoopFor(block);
    return (loop == nullptr || loop->contains(&source)) && has_room({held.end, need.point + 1}) &&
           model_.dominators.dominates(source.getParent(), block);
  }

  const PressureModel &model_;
  int goal_;
  std::vector<double> excess_; ///< summed up to each point
};

/// The code generator may fuse a product with the sum that reads it, which changes its rounding.
bool may_be_fused(const llvm::Instruction &value) {
  return value.getOpcode() == llvm::Instruction::FMul && value.hasAllowContract();
}

} // namespace

void choose_evictions(PressureModel &model, int goal, const EvictionMethod &method) {
  Planner planner(model, goal);
  const auto worth = [&](const Eviction &eviction) {
    const double relief = planner.excess_over(eviction.freed);
    const auto price =
        relief > 0 && !eviction.refills.empty() ? method.price(eviction) : std::nullopt;
    return price ? relief * price->registers / price->operations : 0;
  };
  // A value's worth mostly falls as others go, so only the one on top is looked at again.
  std::priority_queue<std::pair<double, int>> open;
  for (llvm::Instruction *value : model.order)
    if (planner.excess_over(model.live(value)) > 0 && !may_be_fused(*value))
      open.emplace(worth(planner.plan(*value)), model.point_of(value));
  while (!open.empty()) {
    const int point = open.top().second;
    open.pop();
    const Eviction eviction = planner.plan(*model.order[point]);
    const double now = worth(eviction);
    if (now <= 0) continue;
    if (!open.empty() && now < 0.9 * open.top().first) {
      open.emplace(now, point);
      continue;
    }
    method.take(eviction);
    model.add(eviction.freed, -model.registers_of(eviction.value));
    planner.refresh();
  }
}

} // namespace spillway
