// A launch with few threads hides the wait for memory only if each has many loads in flight: its
// loops are unrolled far, with the highest cap. Unless it is allowed more, ptxas keeps to 32
// registers, however far a loop is unrolled.
#include "moves/hints/register_cap.h"
#include "moves/hints/unroll.h"

namespace spillway {
namespace {

Proposals propose_far_unrolling(const Evidence &evidence) {
  Proposals proposals;
  if (!evidence.is_sparse()) return proposals;
  const std::vector<Schedule> caps = propose(moves::register_cap, evidence).schedules;
  for (const int factor : {64, 32, 128})
    if (const Schedule schedule = unroll_innermost(evidence, factor); !schedule.empty())
      proposals.add(caps.empty() ? schedule : combine(schedule, caps.back()));
  return proposals;
}

} // namespace

const Move moves::loads_in_flight{.name = "loads-in-flight",
                                  .needs =
                                      "short loop in a launch that leaves the device half empty",
                                  .propose = propose_far_unrolling};

} // namespace spillway
