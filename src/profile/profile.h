// A launch's counts by source line and loop, and what they say.
#pragma once

#include "analysis/explanation.h"
#include "analysis/source_files.h"
#include "profile/floor.h"
#include "profile/simulator.h"

namespace spillway {

/// The sum over some steps.
struct Tally : Counts {
  uint64_t executions = 0;                       ///< of the step that ran most
  std::array<uint64_t, work_names.size()> mix{}; ///< instructions of a wave, without moves
  uint64_t slots = 0;
  uint64_t double_slots = 0;
  std::optional<uint64_t> machine_divergent; ///< at what is a branch in the machine code too
  uint64_t flops = 0;                        ///< in floats
  uint64_t double_flops = 0;
  std::array<uint64_t, 3> operations{}; ///< of single lanes, on integers, floats and doubles
  uint64_t constant_turns = 0;          ///< one for each address of a warp's read past the first
  uint64_t global_atomics = 0;          ///< of single lanes
  uint64_t global_atomic_requests = 0;  ///< of whole waves
  uint64_t atomic_turns = 0;            ///< that conflicts added to atomics in shared memory
  uint64_t retried_turns = 0;           ///< those of them that a loop of swaps makes

  void add(const IrStep &step, const Counts &counts);
  uint64_t instructions() const;
  double lane_utilization(int wave_size) const;
  std::optional<double> conflict_ways() const;
  std::optional<double> sectors_per_request() const;
};

struct ProfiledLine {
  Location place;
  std::string source;
  Tally tally;
};

/// With the loops inside it, and the functions that are inlined into it.
struct ProfiledLoop {
  Location place;
  Tally tally;
  std::set<Location> branches; ///< the lines in it where waves part
};

/// What a device can do, as measured.
struct DeviceCeilings {
  int units = 0;
  double cycles_per_us = 0;
  double bytes_per_us = 0;
  double flops_per_us = 0;
  double double_flops_per_us = 0;
};

struct RegionTime {
  double share = 0;
  double overhead = 0; ///< the time with the clock reads over that without, less 1
};

/// What only a GPU can tell.
struct Measured {
  double microseconds = 0; ///< without probes
  DeviceRates rates;
  DeviceCeilings ceilings;
  std::optional<RegionTime> region;

  double cycles() const { return microseconds * ceilings.cycles_per_us * ceilings.units; }
};

struct Diagnosis {
  enum Limit : uint8_t {
    instructions,
    doubles,
    shared_memory,
    sectors,
    bandwidth,
    atomics,
    constant_memory,
    latency,
    grid,
    launch,
  };
  Limit limit = instructions;
  std::vector<Location> lines;
  std::string text;
};
constexpr std::array limit_names{"instructions", "doubles", "shared_memory",   "sectors",
                                 "bandwidth",    "atomics", "constant_memory", "latency",
                                 "grid",         "launch"};

struct Profile {
  std::string symbol;
  std::string name;
  Target target;
  std::string skipped; ///< why it has no counts
  Geometry geometry;
  MemoryRules rules;
  Tally total;
  std::vector<ProfiledLine> lines;
  Tally without_line;
  std::vector<ProfiledLoop> loops;
  std::optional<Measured> measured; ///< nothing for a simulation
  Diagnosis diagnosis;
  std::vector<Finding> findings;
  Strings notes;
  int64_t launch = 0;          ///< the recorded launch's number
  double program_us = 0;       ///< of all the kernel's launches; 0 for a launch file
  double counted_share = 1;    ///< of its blocks
  uint64_t hottest_sector = 0; ///< as in `Simulation`
  double sector_bytes = 0;     ///< that it touches; in a simulation, each time that it does

  /// Of the whole grid.
  CountedWork work() const;
  Floor floor() const { return {measured->rates, work(), measured->microseconds}; }
  double time_in_program_us() const { return program_us > 0 ? program_us : measured->microseconds; }
  /// An estimate of what crosses to memory: no more than the data, nor than the sectors touched.
  double bytes_moved() const { return std::min<double>(measured->rates.bytes, sector_bytes); }
};

/// Fills in the lines, the loops, the findings and the diagnosis.
void interpret(Profile &profile, const Simulation &counted, const SourceModel &source);

// The parts of that.
Diagnosis diagnose(const Profile &profile);
std::vector<Finding> findings_from(const Profile &profile, const Simulation &counted,
                                   SourceFiles &files);

} // namespace spillway
