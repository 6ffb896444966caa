// A run's calls in the order in which they began, each with its line and its time on the device.
#pragma once

#include "timeline/call_log.h"

namespace spillway {

struct SourceFrame {
  std::string function;
  Location place; ///< line 0 without debug data

  auto operator<=>(const SourceFrame &) const = default;
};

/// The calls of one kind that one line makes, through the same callers. A compiler that unrolls a
/// loop makes several stacks of one site.
struct CallSite {
  Call::Kind kind = Call::marker;
  std::string symbol;              ///< of the kernel that it launches
  std::vector<SourceFrame> frames; ///< those in the user's own code, the innermost first
  bool is_scripted = false;        ///< Python makes the calls

  auto operator<=>(const CallSite &) const = default;
  /// `file:line` of one of the frames, or else its function.
  std::string where(size_t frame = 0) const;
};

struct TracedRun : CallLog {
  /// `first` and `last` are the clock's readings around the process. Times then count from `first`.
  /// Work that was not timed gets the time of earlier work of its site.
  TracedRun(CallLog log, int64_t first, int64_t last);

  const CallSite &site_of(const Call &call) const { return sites[call.site]; }
  const Transfer &transfer_of(const Call &call) const { return transfers.at(call.detail); }
  const LaunchSetup &setup_of(const Call &call) const { return setups.at(call.detail); }

  int64_t wall_ns = 0;
  std::vector<CallSite> sites;
};

/// Fills in `sites`, and the site of each call.
void find_call_sites(TracedRun &run);

} // namespace spillway
