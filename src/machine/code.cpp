#include "machine/code.h"

#include "machine/amd_stack.h"

#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

class CodeReader {
public:
  CodeReader(const Disassembly &all, Vendor vendor, int wave_size, Abi abi)
      : all_(all), wave_size_(wave_size), abi_(abi), code_{.vendor = vendor} {}

  Code read(const std::string &kernel) {
    add_section(kernel);
    code_.own_instructions = code_.instructions.size();
    for (int i = 0; i < code_.size(); ++i) // it grows
      if (const std::string callee = code_.instructions[i].callee; !callee.empty())
        add_section(callee);
    if (code_.vendor == Vendor::amd) {
      join_unsplit_halves();
      add_lane_jumps();
    }
    make_blocks();
    if (code_.vendor == Vendor::amd && abi_ == Abi::hsa) find_amd_stack_accesses(code_, wave_size_);
    return std::move(code_);
  }

private:
  struct Jump {
    int to;
    bool for_wave = true;
    bool for_lane = true;
  };

  Operation decode(const Instruction &instruction) const {
    switch (code_.vendor) {
    case Vendor::amd: return decode_amd(instruction, wave_size_, abi_);
    case Vendor::amd_vliw: return decode_r600(instruction);
    case Vendor::intel: return decode_gen(instruction);
    case Vendor::nvidia: break;
    }
    return decode_sass(instruction);
  }

  void add_section(const std::string &symbol) {
    const auto section = all_.find(symbol);
    if (section == all_.end() || section->second.empty() || entries_.contains(symbol)) return;
    const int base = code_.size();
    entries_[symbol] = base;
    for (const Instruction &instruction : section->second) {
      if (!instruction.label.empty()) entries_.emplace(instruction.label, code_.size());
      code_.instructions.push_back(instruction);
      code_.operations.push_back(decode(instruction));
    }
    jumps_.resize(code_.size());
    for (int i = base; i < code_.size(); ++i) add_jumps(i, base, section->second);
  }

  void add_jumps(int i, int base, const std::vector<Instruction> &section) {
    Operation &op = code_.operations[i];
    // ptxas uses a call to a plain label as a far branch.
    if (op.kind == Operation::call && !op.targets.empty()) op.kind = Operation::branch;
    if ((!op.ends_block() || op.conditional) && i + 1 < code_.size()) jumps_[i].push_back({i + 1});
    for (uint64_t offset : op.targets) {
      const auto target = std::ranges::lower_bound(section, offset, {}, &Instruction::offset);
      if (target != section.end())
        jumps_[i].push_back({base + static_cast<int>(target - section.begin())});
    }
  }

  /// Halves are tracked only in the registers that some instruction takes apart.
  void join_unsplit_halves() {
    RegisterSet split;
    const auto note = [&](const RegisterSet &together) {
      together.each([&](Register r) {
        if (is_vector(r) && !together.has(r ^ first_high_half)) split.add(r | first_high_half);
      });
    };
    for (const Operation &op : code_.operations) {
      RegisterSet read;
      RegisterSet written;
      for (const Use &use : op.uses) read.add(use.reg);
      for (Register r : op.defs) written.add(r);
      note(read);
      note(written);
    }
    const auto idle = [&](Register r) {
      return r >= first_high_half && is_vector(r) && !split.has(r);
    };
    for (Operation &op : code_.operations) {
      llvm::erase_if(op.defs, idle);
      llvm::erase_if(op.uses, [&](const Use &use) { return idle(use.reg); });
      if (op.kind == Operation::copy && op.uses.size() != op.defs.size())
        op.kind = Operation::arithmetic;
    }
  }

  /// The branch that follows instruction `i` for when it leaves no lane on. From gfx12 on, waits
  /// and changes of mode stand between the two.
  std::optional<int> skip_after(int i) const {
    for (++i; i < code_.size() && code_.operations[i].kind == Operation::other;) ++i;
    const bool skips = i < code_.size() && code_.operations[i].if_no_lanes && jumps_[i].size() == 2;
    return skips ? std::optional(i) : std::nullopt;
  }

  /// Where the lanes that instruction `i` turns off are next turned on.
  int rejoin_point(int i) const {
    if (const auto skip = skip_after(i)) return jumps_[*skip].back().to;
    int depth = 0;
    for (int at = i + 1; at < code_.size() && !code_.operations[at].ends_block(); ++at) {
      const Operation::Mask mask = code_.operations[at].mask;
      if (mask == Operation::narrows) ++depth;
      if (mask == Operation::keeps || mask == Operation::narrows) continue;
      if (depth == 0) return at;
      if (mask == Operation::sets && !else_at(at)) --depth;
    }
    return -1;
  }

  /// The instruction that flips the mask, if one does from `at` on before any lane does work.
  std::optional<int> else_at(int at) const {
    for (int sets = 0; at < code_.size(); ++at) {
      const Operation &op = code_.operations[at];
      if (op.mask == Operation::flips) return at;
      if (op.mask == Operation::sets && !code_.instructions[at].text.starts_with("s_or_saveexec"))
        break;
      sets += op.mask == Operation::sets ? 1 : 0;
      if (op.ends_block() || sets > 1 || op.mask == Operation::narrows ||
          llvm::any_of(op.defs, is_vector) ||
          llvm::any_of(op.uses, [](const Use &use) { return is_vector(use.reg); }))
        break;
    }
    return std::nullopt;
  }

  /// A lane that fails an `if` goes to the `else` or past it, even where the wave has no branch.
  /// One that ran the `then` skips the `else`.
  void add_lane_jumps() {
    for (int i = 0; i < code_.size(); ++i) {
      const Operation::Mask mask = code_.operations[i].mask;
      const int rejoin =
          mask == Operation::narrows || mask == Operation::flips ? rejoin_point(i) : -1;
      if (rejoin < 0) continue;
      const auto flip = mask == Operation::narrows ? else_at(rejoin) : std::nullopt;
      if (!flip || rejoin_point(*flip) < 0) {
        jumps_[i].push_back({rejoin, false, true});
        continue;
      }
      if (const auto skip = skip_after(i)) jumps_[*skip].back().for_lane = false;
      jumps_[i].push_back({*flip + 1, false, true});
      if (!jumps_[*flip].empty()) jumps_[*flip].front().for_lane = false;
    }
  }

  bool falls_through_only(int i) const {
    return jumps_[i].size() == 1 && jumps_[i][0].to == i + 1 && jumps_[i][0].for_lane &&
           !code_.operations[i].ends_block();
  }

  void make_blocks() {
    std::map<int, std::string> starts;
    for (const auto &[symbol, at] : entries_) starts[at] = symbol;
    std::vector<bool> leads(code_.size() + 1);
    for (int i = 0; i < code_.size(); ++i)
      if (!falls_through_only(i)) {
        leads[i + 1] = true;
        for (const Jump &jump : jumps_[i]) leads[jump.to] = true;
      }
    for (int i = 0; i < code_.size(); ++i) {
      const int block = static_cast<int>(code_.blocks.size());
      const auto start = starts.find(i);
      if (start != starts.end()) code_.functions.push_back({start->second, block, block});
      if (leads[i] || start != starts.end())
        code_.blocks.push_back({i, i, static_cast<int>(code_.functions.size()) - 1});
      ++code_.blocks.back().end;
      code_.functions.back().end_block = static_cast<int>(code_.blocks.size());
      code_.block_of.push_back(code_.functions.back().end_block - 1);
    }
    for (Block &block : code_.blocks)
      for (const Jump &jump : jumps_[block.end - 1])
        if (code_.function_of(jump.to) == block.function)
          block.successors.push_back({code_.block_of[jump.to], jump.for_wave, jump.for_lane});
    for (int i = 0; i < code_.size(); ++i)
      if (code_.operations[i].kind == Operation::call)
        if (const auto entry = entries_.find(code_.instructions[i].callee); entry != entries_.end())
          code_.callees[i] = code_.function_of(entry->second);
  }

  const Disassembly &all_;
  int wave_size_;
  Abi abi_;
  Code code_;
  std::map<std::string, int> entries_;
  std::vector<llvm::SmallVector<Jump, 2>> jumps_;
};

} // namespace

std::vector<int> Code::reverse_postorder(int function) const {
  const int first = functions[function].first_block;
  std::vector<bool> seen(functions[function].end_block - first);
  std::vector<int> order;
  std::vector<std::pair<int, size_t>> path{{first, 0}};
  for (seen[0] = true; !path.empty();) {
    auto &[block, next] = path.back();
    if (next == blocks[block].successors.size()) {
      order.push_back(block);
      path.pop_back();
    } else if (const Edge edge = blocks[block].successors[next++];
               edge.for_wave && !seen[edge.to - first]) {
      seen[edge.to - first] = true;
      path.emplace_back(edge.to, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

Code read_code(const Disassembly &all, const std::string &kernel, Vendor vendor, int wave_size,
               Abi abi) {
  return CodeReader(all, vendor, wave_size, abi).read(kernel);
}

} // namespace spillway
