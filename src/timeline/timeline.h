// Where a whole run's time goes, and what the host could do otherwise.
#pragma once

#include "support/text.h"
#include "timeline/kernel_code.h"

namespace spillway {

struct RunFinding {
  std::string check;
  std::string remedy; ///< one word, for scripts
  uint32_t site = 0;
  std::vector<uint32_t> other_sites; ///< that it is also about
  int64_t calls = 0;
  std::string message;
  std::string help;
  double saving_ns = 0;
  std::string source; ///< the text of its line
};

struct SiteTotal {
  uint32_t site = 0;
  int64_t calls = 0;
  int64_t host_ns = 0;
  int64_t device_ns = 0;
  uint64_t bytes = 0;
};

/// The three sum to the time that they are of. A copy that runs beside a kernel does not count.
struct TimeSplit {
  int64_t kernel_ns = 0;
  int64_t copy_ns = 0;
  int64_t idle_ns = 0;
};

struct RunTimeline {
  Strings command;
  std::shared_ptr<const TracedRun> run;
  TimeSplit split;
  int64_t first_work_ns = 0; ///< when the device's first work began, and when its last ended
  int64_t last_work_ns = 0;
  std::vector<TimeSplit> slices;    ///< of equal length, between those two
  std::vector<SiteTotal> sites;     ///< the costliest first
  std::vector<RunFinding> findings; ///< the largest saving first
  int64_t launches = 0;
  int64_t estimated = 0; ///< launches and copies that were not timed
  Strings notes;

  double saving_ns() const;
};

RunTimeline analyse_run(std::shared_ptr<const TracedRun> run, PtxFinder finder);

/// Runs the program once, with its standard output sent to this descriptor. Throws InputError if
/// it gave the device no work, or did not end through `exit`.
RunTimeline trace_program(const Strings &command, int program_output);

} // namespace spillway
