#include "analysis/value_flow.h"

#include <llvm/ADT/SetVector.h>

namespace spillway {
namespace {

constexpr size_t widest_search = 96;
using Search = llvm::SmallSetVector<int, 16>;

constexpr uint8_t bit(Role role) { return 1 << static_cast<int>(role); }

} // namespace

ValueFlow::ValueFlow(const KernelFacts &facts) : facts_(facts), roles_(facts.values.size()) {
  std::vector<int> open;
  const auto add = [&](int value, uint8_t roles) {
    if (value < 0 || (roles_[value] | roles) == roles_[value]) return;
    roles_[value] |= roles;
    open.push_back(value);
  };
  for (int i = 0; i < facts.code.size(); ++i) {
    const Operation &op = facts.code.operations[i];
    if (facts.is_spill(i) && op.kind == Operation::store)
      for (int word = 0; word < std::max(1, op.bytes / 4); ++word)
        spills_to_[op.displacement / 4 + word].push_back(i);
    for (const auto [use, value] : llvm::zip(op.uses, facts.values.read_by(i)))
      if (use.role != Role::data || !(passes_on(i) || facts.is_spill(i)))
        add(value, bit(op.number == Operation::integer || use.role == Role::address ? use.role
                                                                                    : Role::data));
  }
  for (int i = 0; i < facts.code.size(); ++i)
    if (facts.is_spill(i) && facts.code.operations[i].kind == Operation::load)
      for (const int reloaded : facts.values.written_by(i))
        reloads_of_[source_of(reloaded, i)].push_back(reloaded);
  while (!open.empty()) {
    const int value = open.back();
    open.pop_back();
    for (int write : facts.values[value].writes) {
      if (const int source = source_of(value, write); source >= 0) {
        add(source, roles_[value]);
      } else if (passes_on(write)) {
        for (const auto [use, input] :
             llvm::zip(facts.code.operations[write].uses, facts.values.read_by(write)))
          if (use.role == Role::data) add(input, roles_[value]);
      }
    }
  }
}

bool ValueFlow::passes_on(int instruction) const {
  const Operation &op = facts_.code.operations[instruction];
  return op.kind == Operation::copy ||
         (op.kind == Operation::arithmetic && op.number == Operation::integer);
}

/// The value that a copy or a reload takes `value` from; -1 for any other instruction.
int ValueFlow::source_of(int value, int instruction) const {
  const Operation &op = facts_.code.operations[instruction];
  const auto results = facts_.values.written_by(instruction);
  const size_t place = std::ranges::find(results, value) - results.begin();
  if (op.kind == Operation::copy) return facts_.values.read_by(instruction)[place];
  if (op.kind != Operation::load || !facts_.is_spill(instruction)) return -1;
  const int word = op.displacement / 4 + (op.defs[place] % first_high_half - op.defs[0]);
  const auto stores = spills_to_.find(word);
  if (stores == spills_to_.end()) return -1;
  const auto after = std::ranges::lower_bound(stores->second, instruction);
  const int store = after == stores->second.begin() ? *after : after[-1];
  const Operation &spill = facts_.code.operations[store];
  int skip = word - spill.displacement / 4;
  for (const auto [use, stored] : llvm::zip(spill.uses, facts_.values.read_by(store)))
    if (use.role == Role::data && use.reg < first_high_half && skip-- == 0) return stored;
  return -1;
}

std::vector<ValueFlow::Origin> ValueFlow::origins_of(int value) const {
  std::vector<Origin> origins;
  Search seen;
  seen.insert(value);
  for (size_t i = 0; i < std::min(seen.size(), widest_search); ++i) {
    if (facts_.values[seen[i]].at_entry) origins.push_back({seen[i], -1});
    for (int write : facts_.values[seen[i]].writes) {
      if (const int source = source_of(seen[i], write); source >= 0)
        seen.insert(source);
      else
        origins.push_back({seen[i], write});
    }
  }
  std::ranges::sort(origins, {}, &Origin::instruction);
  return origins;
}

std::vector<int> ValueFlow::copies_of(int value) const {
  Search seen;
  seen.insert(value);
  for (size_t i = 0; i < std::min(seen.size(), widest_search); ++i) {
    for (const Value::Read &read : facts_.values[seen[i]].reads)
      if (facts_.code.operations[read.instruction].kind == Operation::copy)
        for (int copy : facts_.values.written_by(read.instruction))
          if (source_of(copy, read.instruction) == seen[i]) seen.insert(copy);
    if (const auto reloads = reloads_of_.find(seen[i]); reloads != reloads_of_.end())
      seen.insert(reloads->second.begin(), reloads->second.end());
  }
  return {seen.begin(), seen.end()};
}

bool ValueFlow::is_address(int value) const {
  return std::ranges::any_of(copies_of(value), [&](int copy) {
    return std::ranges::any_of(facts_.values[copy].reads, [&](const Value::Read &read) {
      return read.role == Role::address &&
             facts_.code.operations[read.instruction].space != Space::texture;
    });
  });
}

ValueKind ValueFlow::kind_of(int value) const {
  const Value &held = facts_.values[value];
  const auto ends_in = [&](Role role) { return (roles_[value] & bit(role)) != 0; };
  if (is_address(value) || (facts_.code.vendor == Vendor::nvidia && held.reg == 1))
    return ValueKind::address;
  const bool counts = held.writes.size() > 1 &&
                      std::ranges::count(held.reads, Role::control, &Value::Read::role) > 0;
  if (ends_in(Role::control) && (counts ? !ends_in(Role::data) || ends_in(Role::address)
                                        : roles_[value] == bit(Role::control)))
    return ValueKind::control;
  return ends_in(Role::address) && (!ends_in(Role::data) || is_cheap(value, {}))
             ? ValueKind::address
             : ValueKind::data;
}

std::optional<int> ValueFlow::access_fed_by(int value) const {
  Search seen;
  seen.insert(value);
  for (size_t i = 0; i < std::min(seen.size(), widest_search); ++i)
    for (const Value::Read &read : llvm::reverse(facts_.values[seen[i]].reads)) {
      if (read.role == Role::address) return read.instruction;
      if (passes_on(read.instruction))
        for (int result : facts_.values.written_by(read.instruction)) seen.insert(result);
    }
  return std::nullopt;
}

std::optional<int> ValueFlow::parameter_read(const Origin &origin) const {
  const Operation &op = facts_.code.operations[origin.instruction];
  const bool amd = facts_.code.vendor == Vendor::amd;
  const auto inputs = facts_.values.read_by(origin.instruction);
  // On NVIDIA, arithmetic can take an operand straight from the bank that holds the parameters.
  if (op.space != Space::constant && (amd || op.space != Space::none)) return std::nullopt;
  if (op.indexed ||
      (amd && (inputs.empty() || inputs[0] < 0 || origins_of(inputs[0]).at(0).instruction >= 0)))
    return std::nullopt;
  const auto results = facts_.values.written_by(origin.instruction);
  const int word =
      op.kind == Operation::load ? std::ranges::find(results, origin.value) - results.begin() : 0;
  const Kernel &kernel = facts_.kernel;
  for (size_t i = 0; i < kernel.parameter_offsets.size(); ++i)
    if (const int inside = op.displacement + 4 * word - kernel.parameter_offsets[i];
        inside >= 0 && inside < kernel.parameter_bytes[i])
      return i;
  return std::nullopt;
}

std::vector<int> ValueFlow::parameters_behind(int access) const {
  std::vector<int> parameters;
  Search seen;
  for (const auto [use, value] :
       llvm::zip(facts_.code.operations[access].uses, facts_.values.read_by(access)))
    if (use.role == Role::address && value >= 0) seen.insert(value);
  for (size_t i = 0; i < std::min(seen.size(), widest_search); ++i)
    for (const Origin &origin : origins_of(seen[i])) {
      if (origin.instruction < 0) continue;
      if (const auto parameter = parameter_read(origin)) parameters.push_back(*parameter);
      if (passes_on(origin.instruction))
        for (int input : facts_.values.read_by(origin.instruction))
          if (input >= 0) seen.insert(input);
    }
  return parameters;
}

bool ValueFlow::is_cheap(int value, const std::vector<int> &held) const {
  constexpr size_t most_operations = 8;
  Search needed;
  Search operations;
  needed.insert(value);
  for (size_t i = 0; i < needed.size(); ++i) {
    const Value &one = facts_.values[needed[i]];
    const bool at_hand = i > 0 && (one.at_entry || is_scalar(one.reg) || contains(held, needed[i]));
    if (at_hand && one.writes.size() <= 1) continue;
    if (one.writes.size() != 1 || one.at_entry) return false;
    const Operation &op = facts_.code.operations[one.writes[0]];
    const bool simple = op.kind == Operation::copy || op.kind == Operation::immediate ||
                        op.kind == Operation::identity ||
                        (op.kind == Operation::arithmetic && op.number == Operation::integer) ||
                        (op.kind == Operation::load && op.space == Space::constant && !op.indexed);
    operations.insert(one.writes[0]);
    if (!simple || operations.size() > most_operations) return false;
    for (int input : facts_.values.read_by(one.writes[0]))
      if (input >= 0) needed.insert(input);
  }
  return true;
}

} // namespace spillway
