// Keeps long-lived, rarely used values in shared memory. Those whose lives do not meet share rows.
#include "ir/passes/pass.h"

#include <cmath>

namespace spillway {
namespace {

using namespace llvm;

class Demotion {
public:
  Demotion(PassContext &context, Slots &slots)
      : context_(context), slots_(slots), model_(context.kernel) {}

  void run() {
    const int goal =
        context_.goal - (model_.peak() > context_.goal ? 1 : 0); // the slots' address takes one
    choose_evictions(
        model_, goal,
        {[&](const Eviction &one) { return price(one); }, [&](const Eviction &one) { take(one); }});
    const int first = slots_.take_rows(static_cast<int>(taken_.size()));
    IRBuilder<> builder(context_.kernel.getContext());
    for (const auto &[eviction, rows] : chosen_) {
      SmallVector<llvm::Value *> numbers;
      for (int row : rows) numbers.push_back(builder.getInt32(first + row));
      load(builder, eviction, numbers);
      store(builder, eviction, numbers);
    }
    context_.counts.demoted = static_cast<int>(chosen_.size());
  }

private:
  void load(IRBuilder<> &builder, const Eviction &eviction, ArrayRef<llvm::Value *> rows) {
    for (const Refill &refill : eviction.refills) {
      builder.SetInsertPoint(refill.before);
      llvm::Value *copy = slots_.load(builder, eviction.value->getType(), rows);
      for (llvm::Use *use : refill.uses) use->set(copy);
    }
  }

  void store(IRBuilder<> &builder, const Eviction &eviction, ArrayRef<llvm::Value *> rows) {
    builder.SetInsertPoint(*eviction.value->getInsertionPointAfterDef());
    slots_.store(builder, eviction.value, rows);
  }

  /// Fewer than the value needs if there is no room.
  SmallVector<int> rows_for(const llvm::Instruction &value) const {
    SmallVector<int> rows;
    for (int row = 0; row < slots_.rows_left() && std::ssize(rows) < model_.registers_of(&value);
         ++row)
      if (row >= std::ssize(taken_) || !overlap(model_.live(&value), taken_[row]))
        rows.push_back(row);
    return rows;
  }

  std::optional<Price> price(const Eviction &eviction) const {
    const llvm::Instruction &value = *eviction.value;
    if (isa<AllocaInst>(value) || may_be_fused(value) ||
        !Slots::can_hold(value.getType(), value.getDataLayout()) ||
        std::ssize(rows_for(value)) < model_.registers_of(&value))
      return std::nullopt;
    // Rows are scarce, so how long a value relieves counts for more than how often it comes back.
    return Price{std::sqrt(eviction.frequency + model_.frequency_of(value)), 1};
  }

  void take(const Eviction &eviction) {
    const SmallVector<int> rows = rows_for(*eviction.value);
    taken_.resize(std::max<size_t>(taken_.size(), rows.back() + 1));
    for (int row : rows) taken_[row] = united(taken_[row], model_.live(eviction.value));
    chosen_.emplace_back(eviction, rows);
  }

  PassContext &context_;
  Slots &slots_;
  PressureModel model_;
  std::vector<Ranges> taken_; ///< by row
  std::vector<std::pair<Eviction, SmallVector<int>>> chosen_;
};

} // namespace

void demote_values(PassContext &context, Slots &slots) {
  if (slots.rows_left() > 0) Demotion(context, slots).run();
}

} // namespace spillway
