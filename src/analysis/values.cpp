#include "analysis/values.h"

#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

class UnionFind {
public:
  int add() {
    parents_.push_back(static_cast<int>(parents_.size()));
    return parents_.back();
  }
  int root(int node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }
  void join(int a, int b) { parents_[root(a)] = root(b); }
  size_t size() const { return parents_.size(); }

private:
  std::vector<int> parents_;
};

using Contents = std::array<int, register_numbers>;

Contents contents_from(const std::vector<std::pair<Register, int>> &entering) {
  Contents contents;
  contents.fill(-1);
  for (const auto &[reg, value] : entering) contents[reg] = value;
  return contents;
}

} // namespace

Values::Values(const Code &code, const Liveness &liveness)
    : code_(code), liveness_(liveness), entering_(code.blocks.size()) {
  UnionFind webs;
  for (size_t block = 0; block < code.blocks.size(); ++block)
    liveness.live_in[block].each([&](Register r) { entering_[block].emplace_back(r, webs.add()); });

  for (size_t block = 0; block < code.blocks.size(); ++block) {
    Contents contents = contents_from(entering_[block]);
    for (int i = code.blocks[block].begin; i < code.blocks[block].end; ++i) {
      const Operation &op = code.operations[i];
      first_operand_.push_back(static_cast<int>(operands_.size()));
      for (const Use &use : op.uses) operands_.push_back(contents[use.reg]);
      for (Register r : op.defs) {
        const bool partial = op.guard != 0 && contents[r] >= 0 &&
                             std::ranges::binary_search(liveness.partial_writes, std::pair(i, r));
        if (!partial) contents[r] = webs.add();
        operands_.push_back(contents[r]);
      }
    }
    for (const Edge &edge : code.blocks[block].successors)
      for (const auto &[reg, node] : entering_[edge.to])
        if (contents[reg] >= 0 && liveness.reachable[block] &&
            (is_vector(reg) ? edge.for_lane : edge.for_wave))
          webs.join(contents[reg], node);
  }

  std::vector<int> numbers(webs.size(), -1);
  const auto number = [&](int &node, Register reg) -> Value & {
    int &value = numbers[webs.root(node)];
    if (value < 0) {
      value = size();
      values_.push_back({.reg = reg});
    }
    return values_[node = value];
  };
  for (auto &entering : entering_)
    for (auto &[reg, node] : entering) number(node, reg);
  for (const Function &function : code.functions)
    for (const auto &[reg, value] : entering_[function.first_block]) values_[value].at_entry = true;
  auto operand = operands_.begin();
  for (int i = 0; i < code.size(); ++i) {
    for (const Use &use : code.operations[i].uses)
      if (int &node = *operand++; node >= 0) number(node, use.reg).reads.push_back({i, use.role});
    for (Register r : code.operations[i].defs) number(*operand++, r).writes.push_back(i);
  }
}

std::span<const int> Values::read_by(int instruction) const {
  return std::span(operands_).subspan(first_operand_[instruction],
                                      code_.operations[instruction].uses.size());
}

std::span<const int> Values::written_by(int instruction) const {
  const Operation &op = code_.operations[instruction];
  return std::span(operands_).subspan(first_operand_[instruction] + op.uses.size(), op.defs.size());
}

std::vector<int> Values::held_at(int instruction) const {
  const int block = code_.block_of[instruction];
  Contents contents = contents_from(entering_[block]);
  for (int i = code_.blocks[block].begin; i <= instruction; ++i)
    for (const auto [reg, value] : llvm::zip(code_.operations[i].defs, written_by(i)))
      contents[reg] = value;
  const RegisterSet taken = liveness_.taken_at(code_, instruction);
  std::vector<int> held;
  taken.each([&](Register r) {
    const bool counted_as_low =
        is_vector(r) && r >= first_high_half && taken.has(r - first_high_half);
    if (r < first_predicate && !counted_as_low) held.push_back(contents[r]);
  });
  return held;
}

} // namespace spillway
