#include "checks/check.h"
#include "support/error.h"

#include <set>

namespace spillway {

double Case::share_of(const std::vector<int> &instructions) const {
  double own = 0;
  for (int i : instructions) own += work[i];
  return std::min(1.0, own / all_work);
}

double Case::share_if_slower(const std::vector<int> &instructions, double times) const {
  const double more = share_of(instructions) * (times - 1);
  return more / (1 + more);
}

// Time falls far less than occupancy rises.
double Case::share_of_occupancy(int wanted) const {
  return std::max(0.0, 1 - static_cast<double>(explanation.occupancy.waves) / std::max(1, wanted)) /
         4;
}

bool Case::is_large() const {
  constexpr int many_instructions = 250;
  constexpr size_t long_source = 20; // lines
  if (facts.code.size() < many_instructions) return false;
  std::set<Location> lines;
  for (int i = 0; i < facts.code.size() && lines.size() < long_source; ++i)
    if (const Location line = facts.line_of(i); line.line > 0) lines.insert(line);
  return lines.size() == long_source;
}

bool Case::has_waves_enough() const {
  return is_large() && 5 * explanation.occupancy.waves >= 3 * explanation.occupancy.max_waves;
}

std::vector<int> Case::spills() const {
  std::vector<int> all;
  for (int i = 0; i < facts.code.size(); ++i)
    if (facts.is_spill(i)) all.push_back(i);
  return all;
}

const OtherBuild *Case::built_with(const std::string &option) const {
  if (!compiled.unit) return nullptr;
  const auto [entry, is_new] = other_builds.try_emplace(option);
  if (is_new && --compiles_left >= 0) try {
      Unit unit = *compiled.unit;
      unit.flags.others.push_back(option);
      Build other = build(unit, compiled.build.target, {.limits = compiled.limits});
      Disassembly machine = disassemble(other);
      entry->second = {std::move(other), std::move(machine)};
    } catch (const CompileError &) {
      return nullptr; // what cannot be confirmed is not reported
    }
  return entry->second ? &*entry->second : nullptr;
}

} // namespace spillway
