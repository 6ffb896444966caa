#include "analysis/holders.h"

#include <climits>
#include <queue>

namespace spillway {
namespace {

/// How many instructions a wave runs, at least, from one of them to any other.
class Distances {
public:
  Distances(const Code &code, int from)
      : code_(code), from_(from), to_block_(code.blocks.size(), INT_MAX / 2) {
    using Entry = std::pair<int, int>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
    const auto leave = [&](int block, int distance) {
      for (const Edge &edge : code.blocks[block].successors)
        if (distance < to_block_[edge.to]) open.emplace(to_block_[edge.to] = distance, edge.to);
    };
    leave(code.block_of[from], code.blocks[code.block_of[from]].end - from);
    while (!open.empty()) {
      const auto [distance, block] = open.top();
      open.pop();
      if (distance == to_block_[block])
        leave(block, distance + code.blocks[block].end - code.blocks[block].begin);
    }
  }

  int to(int instruction) const {
    const int block = code_.block_of[instruction];
    if (block == code_.block_of[from_] && instruction >= from_) return instruction - from_;
    return to_block_[block] + instruction - code_.blocks[block].begin;
  }

private:
  const Code &code_;
  int from_;
  std::vector<int> to_block_;
};

/// The distance and the line of the nearest read that does more than move the value.
std::pair<int, Location> next_use(const KernelFacts &facts, const ValueFlow &flow, int value,
                                  const Distances &distances) {
  std::pair<int, int> nearest{INT_MAX, -1};
  for (int copy : flow.copies_of(value))
    for (const Value::Read &read : facts.values[copy].reads)
      if (facts.code.operations[read.instruction].kind != Operation::copy &&
          !facts.chain_of(read.instruction).empty())
        nearest = std::min(nearest, {distances.to(read.instruction), read.instruction});
  return {nearest.first, nearest.second < 0 ? Location{} : facts.line_of(nearest.second)};
}

class Grouping {
public:
  void add(const Holder &one, int distance) {
    // A variable is one holder wherever it is assigned; other values are told apart by their line.
    const int line = one.name.quality == Name::variable ? 0 : one.name.made.line;
    Group &group = groups_[{one.name.text, one.name.made.file, line,
                            one.name.quality == Name::variable ? ValueKind::data : one.kind}];
    if (group.holder.registers == 0) group.holder = {one.name};
    group.holder.name.made = std::min(group.holder.name.made, one.name.made);
    group.holder.registers += 1;
    group.holder.cheap += one.cheap;
    ++group.kinds.at(static_cast<size_t>(one.kind));
    auto &[count, nearest] = group.uses.try_emplace(one.next_use, 0, distance).first->second;
    ++count;
    nearest = std::min(nearest, distance);
  }

  /// A group takes the kind and the next use that most of its registers have.
  std::vector<Holder> holders() const {
    std::vector<Holder> all;
    for (const auto &[key, group] : groups_) {
      Holder &holder = all.emplace_back(group.holder);
      holder.kind =
          static_cast<ValueKind>(std::ranges::max_element(group.kinds) - group.kinds.begin());
      holder.next_use = std::ranges::max_element(group.uses, {}, [](const auto &use) {
                          return std::pair(use.second.first, -use.second.second);
                        })->first;
    }
    std::ranges::stable_sort(
        all, {}, [](const Holder &one) { return std::pair(-one.registers, one.name.made.line); });
    return all;
  }

private:
  struct Group {
    Holder holder;
    std::array<int, 4> kinds{};
    std::map<Location, std::pair<int, int>> uses;
  };
  std::map<std::tuple<std::string, std::string, int, ValueKind>, Group> groups_;
};

} // namespace

PressureView::PressureView(const KernelFacts &facts)
    : facts_(facts), callers_(facts.code.functions.size()), is_users_(facts.code.functions.size()) {
  for (int i = 0; i < facts.code.size(); ++i)
    if (facts.code.function_of(i) == 0 || !facts.chain_of(i).empty())
      is_users_[facts.code.function_of(i)] = true;
  find_callers();
}

void PressureView::find_callers() {
  std::map<int, int> heaviest; // the call, by callee
  for (size_t round = 0; round < callers_.size(); ++round) {
    for (const auto &[call, callee] : facts_.code.callees) {
      const int caller = facts_.code.function_of(call);
      const bool placed = caller == 0 || callers_[caller].call >= 0;
      if (!placed || callee == 0 || callers_[callee].call >= 0 || !facts_.is_reachable(call))
        continue;
      int &best = heaviest.try_emplace(callee, call).first->second;
      if (at(call).registers > at(best).registers) best = call;
    }
    if (heaviest.empty()) return;
    for (const auto &[callee, call] : std::exchange(heaviest, {})) {
      RegisterSet theirs; // the callee counts those that it reads or writes
      const Function &function = facts_.code.functions[callee];
      for (int block = function.first_block; block < function.end_block; ++block)
        theirs |= facts_.liveness.live_in[block];
      for (int i = facts_.code.blocks[function.first_block].begin;
           i < facts_.code.blocks[function.end_block - 1].end; ++i)
        for (Register r : facts_.code.operations[i].defs) theirs.add(r);
      Caller caller{call};
      for (int value : held_at(call))
        if (const Register reg = facts_.values[value].reg; !theirs.has(reg)) {
          caller.carried.push_back(value);
          ++(is_vector(reg) ? caller.pressure.registers : caller.pressure.scalar_registers);
        }
      callers_[callee] = std::move(caller);
    }
  }
}

std::vector<int> PressureView::held_at(int instruction) const {
  std::vector<int> held = facts_.values.held_at(instruction);
  append(held, callers_[facts_.code.function_of(instruction)].carried);
  return held;
}

Pressure PressureView::at(int instruction) const {
  const Pressure own = facts_.liveness.pressure[instruction];
  const Pressure carried = callers_[facts_.code.function_of(instruction)].pressure;
  return {own.registers + carried.registers, own.scalar_registers + carried.scalar_registers};
}

std::optional<int> PressureView::peak_among(const std::vector<int> &instructions) const {
  // Of equals, one with a line, in the deepest loop, and then the last, where most is in place.
  const auto highest = std::ranges::max_element(instructions, {}, [&](int i) {
    return std::tuple(at(i).registers, !facts_.chain_of(i).empty(), facts_.loop_depth(i), i);
  });
  return highest == instructions.end() ? std::nullopt : std::optional(*highest);
}

std::optional<int> PressureView::peak() const {
  std::vector<int> users;
  for (int i = 0; i < facts_.code.size(); ++i)
    if (facts_.is_reachable(i) && is_users_[facts_.code.function_of(i)]) users.push_back(i);
  return peak_among(users);
}

Snapshot PressureView::snapshot(int instruction, const Namer &namer) const {
  const Distances distances(facts_.code, instruction);
  const std::vector<int> held = held_at(instruction);
  std::array<Grouping, 2> files;
  for (int value : held) {
    const auto [distance, use] = next_use(facts_, namer.flow, value, distances);
    Holder one{namer.name_of(value), namer.flow.kind_of(value), 1,
               namer.flow.is_cheap(value, held) ? 1 : 0, use};
    if (facts_.code.vendor == Vendor::nvidia && facts_.values[value].reg == 1) // the stack pointer
      one = {one.name, one.kind, 1};
    if (one.name.made.line == 0 && facts_.build.binary.has_line_tables &&
        one.name.quality == Name::described)
      one = {{"unattributed"}, ValueKind::unattributed, 1, one.cheap, use};
    files[is_vector(facts_.values[value].reg) ? 0 : 1].add(one, distance);
  }
  int placed =
      instruction; // an instruction that the compiler made for no line goes with the one before
  while (placed > 0 && facts_.any_line_of(placed).line == 0) --placed;
  return {facts_.any_line_of(placed), facts_.code.instructions[instruction].offset, at(instruction),
          files[0].holders(), files[1].holders()};
}

RegisterGap PressureView::gap() const {
  RegisterSet used;
  int highest = 0;
  for (int i = 0; i < facts_.code.size(); ++i) {
    if (facts_.is_reachable(i)) highest = std::max(highest, at(i).registers);
    for (Register r : facts_.code.operations[i].defs) used.add(r);
    for (const Use &use : facts_.code.operations[i].uses) used.add(use.reg);
  }
  const int allocated = facts_.kernel.resources.registers;
  const int live = std::min(allocated, at(peak().value_or(0)).registers);
  highest = std::clamp(highest, live, allocated);
  const int touched = std::clamp(used.vector_count(), highest, allocated);
  return {highest - live, touched - highest, allocated - touched};
}

std::vector<LinePressure> PressureView::by_line() const {
  std::map<Location, LinePressure> lines;
  for (int i = 0; i < facts_.code.size(); ++i) {
    if (facts_.chain_of(i).empty() || !facts_.is_reachable(i)) continue;
    LinePressure &line = lines[facts_.line_of(i)];
    line.most = {std::max(line.most.registers, at(i).registers),
                 std::max(line.most.scalar_registers, at(i).scalar_registers)};
    ++line.instructions;
  }
  std::vector<LinePressure> all;
  all.reserve(lines.size());
  for (const auto &[place, line] : lines) all.push_back({place, line.most, line.instructions});
  return all;
}

} // namespace spillway
