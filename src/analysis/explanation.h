#pragma once

#include "analysis/loops.h"
#include "analysis/source_listing.h"

namespace spillway {

/// A line that the user named. The file may be any tail of a path.
struct NamedLine {
  std::string file;
  int line = 0;

  bool means(const Location &location) const;
};

struct ExplainOptions {
  std::string kernel_pattern;
  std::optional<Dim3> block;
  std::optional<Dim3> launched_block; ///< known from elsewhere than the source or the binary
  std::optional<int> dynamic_shared_bytes;
  bool with_listing = false;
  std::optional<NamedLine> at;
};

/// The launch that occupancy is worked out for.
struct AssumedLaunch {
  enum Origin { option, kernel_attribute, launch_site, launch_bounds, assumed };
  Dim3 block{256, 1, 1};
  Origin origin = assumed;
  int dynamic_shared_bytes = 0;
};

struct Finding {
  enum Severity { note, warning, error };
  Severity severity = warning;
  Location place; ///< line 0 without line tables
  std::string message;
  std::string cost;
  std::string help;
  /// The estimated share of the kernel's time that it costs, from 0 to 1. It only ranks findings.
  double weight = 0;
  std::string check;
  std::string source; ///< the text of its line
  int column = 0;     ///< for an editor; `place` has none, so that it stands for the whole line
};

/// The order of every report: errors, and then the costliest.
inline std::pair<bool, double> rank_of(Finding::Severity severity, double weight) {
  return {severity == Finding::error, weight};
}

struct RegisterReport {
  Snapshot peak;
  RegisterGap gap;
  int waves_without_gap = 0;
  std::vector<LinePressure> lines;
  std::optional<Snapshot> at;
};

/// One loop built with one unroll factor.
struct UnrollTrial {
  int factor = 0;
  LoopReport loop;
  Kernel kernel;
  int waves = 0;
};

struct UnrollComparison {
  std::vector<UnrollTrial> trials;
  int recommended = 0;
  std::string reason;
};

struct Explanation {
  Target target;
  Kernel kernel;
  std::string origin; ///< the file that it came from, where there are several
  Location place;     ///< line 0 where that is not known
  bool from_source = false;
  AssumedLaunch launch;
  Occupancy occupancy;
  bool code_was_read = false;
  std::optional<RegisterReport> registers; ///< absent too where the code names no operands
  std::vector<LoopReport> loops;
  std::vector<Finding> findings;
  std::optional<UnrollComparison> unrolling;
  std::optional<Cost> compile_cost;
  std::vector<ListedLine> listing;
  Strings notes;

  /// With these resources in place of its own.
  Occupancy occupancy_with(const Resources &resources) const;
};

/// The width that the compiler chose; 0 on a chip where it has no such choice.
int simd_width_of(const Target &target, const Kernel &kernel);

/// What needs no disassembly, for the kernels of a build that match the pattern, by name. `source`
/// is empty for a bare binary.
std::vector<Explanation> explain(const Build &build, const SourceModel &source,
                                 const ExplainOptions &options);

} // namespace spillway
