// Backward data flow over blocks, with three departures from the textbook. A predicated write ends
// a live range only if no reader can see the old value. A register that nothing has written yet is
// not live. And a call reads and writes what the function that it goes to does.
#include "analysis/liveness.h"

#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

/// Walks a block backwards. It knows which registers are read only under one predicate.
class Walk {
public:
  explicit Walk(const RegisterSet &live_out) : live(live_out) {}

  void step_over(const Operation &op) {
    for (Register r : op.defs) write(r, op.guard);
    for (Register r : op.defs)
      if (r >= first_predicate)
        llvm::erase_if(only_under_, [&](const auto &entry) { return std::abs(entry.second) == r; });
    for (const Use &use : op.uses) read(use.reg, use.reg == std::abs(op.guard) ? 0 : op.guard);
  }

  RegisterSet live;

private:
  auto *condition_of(Register r) {
    return llvm::find_if(only_under_, [&](const auto &entry) { return entry.first == r; });
  }

  void write(Register r, int guard) {
    if (!live.has(r)) return;
    auto *condition = condition_of(r);
    const bool has_condition = condition != only_under_.end();
    if (guard == 0 || (has_condition && condition->second == guard)) {
      live.remove(r);
      if (has_condition) only_under_.erase(condition);
    } else if (!has_condition) {
      only_under_.emplace_back(r, -guard);
    }
  }

  void read(Register r, int guard) {
    if (!live.has(r) && guard != 0) only_under_.emplace_back(r, guard);
    if (auto *condition = condition_of(r);
        condition != only_under_.end() && condition->second != guard)
      only_under_.erase(condition);
    live.add(r);
  }

  llvm::SmallVector<std::pair<Register, int>, 16> only_under_;
};

const RegisterSet &carried_by(const Edge &edge) {
  static const std::array<RegisterSet, 4> sets{RegisterSet{}, RegisterSet::between(0, first_scalar),
                                               RegisterSet::between(first_scalar, register_numbers),
                                               RegisterSet::between(0, register_numbers)};
  return sets[(edge.for_lane ? 1 : 0) + (edge.for_wave ? 2 : 0)];
}

/// Calls `visit(instruction, live before, live after)` from a block's end to its start. A register
/// that is not live into the block was never written, so it is not live before its first write.
template <typename Visit>
void walk_block(const Code &code, const Liveness &liveness, int index, Visit visit) {
  const Block &block = code.blocks[index];
  RegisterSet written = liveness.live_in[index];
  std::vector<std::pair<int, Register>> first_writes;
  for (int i = block.begin; i < block.end; ++i)
    for (Register r : code.operations[i].defs)
      if (!written.has(r)) {
        written.add(r);
        first_writes.emplace_back(i, r);
      }
  Walk walk(liveness.live_out[index]);
  RegisterSet after = walk.live;
  for (int i = block.end - 1; i >= block.begin; --i) {
    for (; !first_writes.empty() && first_writes.back().first == i; first_writes.pop_back())
      written.remove(first_writes.back().second);
    walk.step_over(code.operations[i]);
    const RegisterSet before = walk.live & written;
    visit(i, before, after);
    after = before;
  }
}

RegisterSet taken_by(const Operation &op, RegisterSet before, const RegisterSet &after) {
  before |= after;
  for (Register r : op.defs) before.add(r);
  return before;
}

class Solver {
public:
  explicit Solver(Code &code) : code_(code), summaries_(code.functions.size()) {
    result_.live_in.resize(code.blocks.size());
    result_.live_out.resize(code.blocks.size());
    result_.reachable.resize(code.blocks.size());
    result_.pressure.resize(code.size());
  }

  Liveness run() {
    if (!code_.functions.empty()) summarise(0);
    for (int function : llvm::reverse(callees_first_)) {
      if (function != 0) return_results(function);
      keep_live_results(function);
      measure(function);
    }
    std::ranges::sort(result_.partial_writes);
    return std::move(result_);
  }

private:
  struct Summary {
    bool started = false;
    bool finished = false;
    RegisterSet reads;
    RegisterSet writes;
    RegisterSet results; ///< the writes that some caller goes on to read
    std::vector<int> order;
  };

  template <typename Visit> void each_operation(int function, Visit visit) {
    for (int block : summaries_[function].order)
      for (int i = code_.blocks[block].begin; i < code_.blocks[block].end; ++i)
        visit(i, code_.operations[i]);
  }

  void summarise(int function) {
    Summary &summary = summaries_[function];
    summary.started = true;
    summary.order = code_.reverse_postorder(function);
    each_operation(function, [&](int i, Operation &op) {
      if (op.kind == Operation::call) describe_call(i, op);
      for (Register r : op.defs) summary.writes.add(r);
    });
    solve(function);
    const RegisterSet kept = function == 0 ? RegisterSet{} : saved_by(function);
    summary.reads = result_.live_in[summary.order.front()] - kept;
    summary.writes = summary.writes - kept;
    summary.finished = true;
    callees_first_.push_back(function);
  }

  /// What a function puts on its stack before anything else reads it, so as to restore it at the
  /// end.
  RegisterSet saved_by(int function) {
    const bool amd = code_.vendor == Vendor::amd;
    RegisterSet untouched = RegisterSet::between(amd ? 32 : 16, first_scalar);
    if (amd) untouched |= RegisterSet::between(first_scalar + 33, first_predicate);
    RegisterSet saved;
    each_operation(function, [&](int, const Operation &op) {
      const bool saves =
          (op.kind == Operation::store && op.space == Space::stack) || op.packs_scalars;
      for (const Use &use : op.uses) {
        if (saves && use.role == Role::data && untouched.has(use.reg)) saved.add(use.reg);
        untouched.remove(use.reg);
      }
      for (Register r : op.defs) untouched.remove(r);
    });
    return saved;
  }

  void describe_call(int i, Operation &op) {
    const auto callee = code_.callees.find(i);
    if (callee != code_.callees.end() && !summaries_[callee->second].started)
      summarise(callee->second);
    const bool known = callee != code_.callees.end() && summaries_[callee->second].finished;
    const Summary summary = known ? summaries_[callee->second] : by_convention(i);
    RegisterSet reads = summary.reads;
    for (Register r : op.defs) reads.remove(r); // the return address
    reads.each([&](Register r) { op.uses.push_back({r, Role::data}); });
    summary.writes.each([&](Register r) { op.defs.push_back(r); });
  }

  /// For a function that the binary does not hold, or one that recurses: the argument registers
  /// that the call's block writes, and all that the calling convention lets it overwrite.
  Summary by_convention(int call) const {
    const bool amd = code_.vendor == Vendor::amd;
    Summary summary{.writes = RegisterSet::between(0, amd ? 32 : 16)};
    RegisterSet arguments = RegisterSet::between(amd ? 0 : 4, amd ? 32 : 16);
    if (!amd) {
      summary.writes.remove(1); // the stack pointer
      summary.reads.add(1);
      arguments |= RegisterSet::between(20, 22); // the return address
    }
    RegisterSet read_since;
    for (int i = call - 1; i >= code_.blocks[code_.block_of[call]].begin; --i) {
      const Operation &op = code_.operations[i];
      if (op.kind == Operation::call) break;
      for (Register r : op.defs)
        if (arguments.has(r) && !read_since.has(r)) summary.reads.add(r);
      for (const Use &use : op.uses) read_since.add(use.reg);
    }
    return summary;
  }

  void return_results(int function) {
    each_operation(function, [&](int, Operation &op) {
      if (op.kind != Operation::back) return;
      summaries_[function].results.each([&](Register r) { op.uses.push_back({r, Role::data}); });
    });
    solve(function);
  }

  /// What a call overwrites and nobody reads is the callee's pressure, not the caller's.
  void keep_live_results(int function) {
    for (int block : summaries_[function].order) {
      const auto operations = std::span(code_.operations)
                                  .subspan(code_.blocks[block].begin,
                                           code_.blocks[block].end - code_.blocks[block].begin);
      if (std::ranges::count(operations, Operation::call, &Operation::kind) == 0) continue;
      walk_block(code_, result_, block, [&](int i, const RegisterSet &, const RegisterSet &after) {
        Operation &op = code_.operations[i];
        if (op.kind != Operation::call) return;
        llvm::erase_if(op.defs, [&](Register r) { return !after.has(r); });
        if (const auto callee = code_.callees.find(i); callee != code_.callees.end())
          for (Register r : op.defs) summaries_[callee->second].results.add(r);
      });
    }
  }

  RegisterSet through(int block, const RegisterSet &live_out) const {
    Walk walk(live_out);
    for (int i = code_.blocks[block].end - 1; i >= code_.blocks[block].begin; --i)
      walk.step_over(code_.operations[i]);
    return walk.live;
  }

  void solve(int function) {
    const std::vector<int> &order = summaries_[function].order;
    std::vector<RegisterSet> reads;
    std::vector<RegisterSet> passes;
    for (int block : order) {
      reads.push_back(through(block, {}));
      passes.push_back(through(block, carried_by({})));
    }
    for (bool changed = true; std::exchange(changed, false);)
      for (size_t at = order.size(); at-- > 0;) {
        RegisterSet &out = result_.live_out[order[at]];
        for (const Edge &edge : code_.blocks[order[at]].successors)
          out |= result_.live_in[edge.to] & carried_by(edge);
        RegisterSet in = out & passes[at];
        in |= reads[at];
        changed |= std::exchange(result_.live_in[order[at]], in) != in;
      }
    drop_unwritten(function);
  }

  /// AMD's hardware starts a kernel with its thread indices in v0 to v2, and some SGPRs.
  RegisterSet written_at_entry(int function) const {
    if (function != 0) return carried_by({});
    if (code_.vendor != Vendor::amd) return {};
    RegisterSet given = RegisterSet::between(0, 3);
    given |= RegisterSet::between(first_high_half, first_high_half + 3);
    given |= RegisterSet::between(first_scalar, first_scalar + 32);
    return given;
  }

  void drop_unwritten(int function) {
    const std::vector<int> &order = summaries_[function].order;
    const int first = code_.functions[function].first_block;
    std::vector<RegisterSet> before(code_.functions[function].end_block - first);
    std::vector<RegisterSet> after(before.size());
    before[0] = written_at_entry(function);
    each_operation(function, [&](int i, const Operation &op) {
      for (Register r : op.defs) after[code_.block_of[i] - first].add(r);
    });
    for (bool changed = true; std::exchange(changed, false);)
      for (int block : order) {
        after[block - first] |= before[block - first];
        for (const Edge &edge : code_.blocks[block].successors) {
          const RegisterSet old = before[edge.to - first];
          changed |= (before[edge.to - first] |= after[block - first] & carried_by(edge)) != old;
        }
      }
    for (int block : order) {
      result_.live_in[block] = result_.live_in[block] & before[block - first];
      result_.live_out[block] = result_.live_out[block] & after[block - first];
    }
  }

  void measure(int function) {
    for (int block : summaries_[function].order) {
      result_.reachable[block] = true;
      walk_block(code_, result_, block,
                 [&](int i, const RegisterSet &before, const RegisterSet &after) {
                   const Operation &op = code_.operations[i];
                   const RegisterSet taken = taken_by(op, before, after);
                   result_.pressure[i] = {taken.vector_count(), taken.scalar_count()};
                   if (op.guard == 0) return;
                   for (Register r : op.defs)
                     if (before.has(r) && after.has(r)) result_.partial_writes.emplace_back(i, r);
                 });
    }
  }

  Code &code_;
  Liveness result_;
  std::vector<Summary> summaries_;
  std::vector<int> callees_first_;
};

} // namespace

RegisterSet Liveness::taken_at(const Code &code, int instruction) const {
  RegisterSet taken;
  walk_block(code, *this, code.block_of[instruction],
             [&](int i, const RegisterSet &before, const RegisterSet &after) {
               if (i == instruction) taken = taken_by(code.operations[i], before, after);
             });
  return taken;
}

RegisterSet Liveness::live_after(const Code &code, int instruction) const {
  RegisterSet live;
  walk_block(code, *this, code.block_of[instruction],
             [&](int i, const RegisterSet &, const RegisterSet &after) {
               if (i == instruction) live = after;
             });
  return live;
}

Liveness find_liveness(Code &code) { return Solver(code).run(); }

} // namespace spillway
