#include "profile/profile.h"

#include <numeric>

namespace spillway {
namespace {

std::optional<double> ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? std::nullopt : std::optional(static_cast<double>(part) / whole);
}

/// Each once, though a template has a routine for each instantiation.
std::map<Location, Extent> loops_of(const SourceModel &source) {
  std::map<Location, Extent> loops;
  for (const Routine &routine : source.outline)
    for (const SourceLoop &loop : routine.loops)
      loops[{routine.file, loop.header.begin.line, loop.header.begin.column}] = loop.extent;
  return loops;
}

} // namespace

void Tally::add(const IrStep &step, const Counts &counts) {
  Counts own = counts;
  if (step.space == Space::constant)
    constant_turns += std::max(std::exchange(own.turns, 0), counts.waves) - counts.waves;
  *this += own;
  if (step.atomic) {
    global_atomics += counts.requested_bytes / std::max(1, step.bytes);
    global_atomic_requests += counts.requests;
    atomic_turns += counts.turns - counts.fewest_turns;
    retried_turns += step.is_retried ? counts.turns - counts.fewest_turns : 0;
  }
  if (step.work <= Work::doubles)
    operations.at(static_cast<size_t>(step.work)) += step.slots * counts.lanes;
  executions = std::max(executions, counts.waves);
  if (step.slots > 0) mix.at(static_cast<size_t>(step.work)) += counts.waves;
  slots += step.machine ? step.machine->instructions : step.slots * counts.waves;
  if (step.machine)
    machine_divergent =
        machine_divergent.value_or(0) + (step.machine->branches ? counts.divergent : 0);
  if (step.work == Work::doubles) double_slots += step.slots * counts.waves;
  (step.work == Work::doubles ? double_flops : flops) += step.flops * counts.lanes;
}

uint64_t Tally::instructions() const { return std::reduce(mix.begin(), mix.end()); }

double Tally::lane_utilization(int wave_size) const {
  return ratio(lanes, waves * wave_size).value_or(0);
}

std::optional<double> Tally::conflict_ways() const { return ratio(turns, fewest_turns); }
std::optional<double> Tally::sectors_per_request() const { return ratio(sectors, requests); }

CountedWork Profile::work() const {
  return {total.operations[0] / counted_share, total.operations[1] / counted_share,
          total.operations[2] / counted_share, sector_bytes};
}

void interpret(Profile &profile, const Simulation &counted, const SourceModel &source) {
  SourceFiles files;
  const std::map<Location, Extent> extents = loops_of(source);
  std::map<Location, Tally> lines;
  std::map<Location, ProfiledLoop> loops;
  for (size_t i = 0; i < counted.steps.size(); ++i) {
    const IrStep &step = counted.steps[i];
    const Counts &counts = counted.counts[i];
    if (counts.waves == 0) continue;
    const std::vector<Location> chain = files.users(step.locations);
    const Location line = innermost_line(chain);
    profile.total.add(step, counts);
    (line.line == 0 ? profile.without_line : lines[line]).add(step, counts);
    for (const auto &[head, extent] : extents) {
      if (std::ranges::none_of(chain, [&](const Location &at) {
            return at.file == head.file && extent.holds_line(at.line);
          }))
        continue;
      ProfiledLoop &loop =
          loops.try_emplace(head, ProfiledLoop{{head.file, head.line}}).first->second;
      loop.tally.add(step, counts);
      if (counts.divergent > 0 && line.line > 0) loop.branches.insert(line);
    }
  }
  for (const auto &[place, tally] : lines)
    profile.lines.push_back({place, std::string(trim(files.text_at(place))), tally});
  for (auto &[head, loop] : loops) profile.loops.push_back(std::move(loop));
  profile.counted_share = static_cast<double>(counted.groups) / volume(profile.geometry.grid);
  profile.sector_bytes =
      profile.rules.sector_bytes *
      counted.distinct_sectors.value_or(profile.total.sectors / profile.counted_share);
  profile.hottest_sector = counted.atomics.hottest();
  profile.findings = findings_from(profile, counted, files);
  profile.diagnosis = diagnose(profile);
}

} // namespace spillway
