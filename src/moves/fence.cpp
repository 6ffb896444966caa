// AMD's scheduler starts the loads of all the copies of an unrolled loop at once. A fence at the
// top of the body keeps each copy to itself. ptxas has no such thing.
#include "moves/statements.h"

#include <fmt/format.h>

namespace spillway {

std::vector<Plan> propose_fences(const Subject &subject) {
  Plan plan;
  for (const Routine &routine : subject.routines)
    for (const Step &step : routine.body.steps) {
      const CrowdedLoop *loop = step.opens_loop && step.parent >= 0
                                    ? loop_of(subject, routine, routine.body.steps[step.parent])
                                    : nullptr;
      if (subject.target->vendor() != Vendor::amd || loop == nullptr || !step.takes_statement ||
          loop->report.copies < 2 || !subject.crowding.is_near_peak(loop->report.registers))
        continue;
      Insertion insertion;
      insertion.define(subject, routine, "SPILLWAY_IN_ORDER()",
                       "The scheduler moves no instruction across this.",
                       "defined(__AMDGCN__) && __clang_major__ >= 15",
                       "__builtin_amdgcn_sched_barrier(0)");
      insertion.put(subject, step, "SPILLWAY_IN_ORDER();");
      plan.push_back({.kind = "schedule",
                      .slot = fmt::format("fence {} {}", routine.file, step.before.begin),
                      .description = fmt::format("keep the trips of the loop at line {} in order",
                                                 loop->report.place.line),
                      .place = step.before,
                      .apply = insertion});
    }
  return {plan};
}

} // namespace spillway
