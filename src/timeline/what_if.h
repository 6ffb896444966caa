// A model of the run, which tells how much sooner it would end if some calls cost less.
//
// The host makes its calls in turn, with the pauses between them that it had. The device is one
// queue. So a wait that only moves to the next copy saves nothing, and savings add up.
#pragma once

#include "timeline/traced_run.h"

namespace spillway {

constexpr float empty_kernel_ns = 900; ///< measured on an H200
/// A longer pause between two calls is the host's own work.
constexpr float longest_dispatch_ns = 1e6;

/// In nanoseconds, without what tracing added.
struct CallCost {
  float pause = 0;  ///< of the host, before the call
  float host = 0;   ///< in the call, but for waiting
  float device = 0; ///< 0 for a call that blocks, whose work is in `host`
  bool blocks = false;
  bool is_queued = false; ///< it waits for its turn on the device, as a graph's nodes do not

  void remove() { *this = {pause}; }
  bool is_removed() const { return host == 0 && device == 0 && !blocks; }
};

class WhatIf {
public:
  explicit WhatIf(const TracedRun &run);

  /// Has `change` alter the costs of some calls, and gives the saving in nanoseconds. A saving that
  /// is not worth a finding is undone, and counts as 0.
  double attempt(std::span<const uint32_t> calls,
                 const std::function<void(uint32_t call, CallCost &)> &change);
  /// Whether these calls cost enough for any change to matter.
  bool may_matter(std::span<const uint32_t> calls) const;
  bool is_worth_a_finding(double ns) const { return ns >= least_saving_; }

  const CallCost &operator[](size_t call) const { return costs_[call]; }

private:
  double end_of_run(float longest_pause) const;

  std::vector<CallCost> costs_;
  double latency_ = 0; ///< from a call to its work, on an idle device
  double spacing_ = 0; ///< between two pieces of work that are both queued
  double end_ = 0;
  double least_saving_ = 0;
};

} // namespace spillway
