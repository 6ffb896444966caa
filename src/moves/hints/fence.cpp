// AMD's scheduler starts the loads of all the copies of an unrolled loop at once. A fence at the
// top of the body keeps each copy to itself. ptxas has no such thing.
//
//   for (...) { sum += v[i]; }      becomes      for (...) { SPILLWAY_IN_ORDER(); sum += v[i]; }
#include "moves/statements.h"

namespace spillway {
namespace {

Proposals propose_fences(const Evidence &evidence) {
  Schedule schedule;
  for (const Routine &routine : evidence.routines)
    for (const std::vector<BodyStatement> &all = routine.body.statements;
         const BodyStatement &first : all) {
      const LoopPressure *loop = first.opens_loop && first.parent >= 0
                                     ? loop_of(evidence, routine, all[first.parent])
                                     : nullptr;
      if (loop == nullptr || !first.takes_statement || loop->report.copies < 2 ||
          !evidence.pressure.is_near_peak(loop->report.registers))
        continue;
      schedule.push_back(
          {.move = &moves::fence,
           .anchor = first.before,
           .description = fmt::format("keep the trips of the loop at line {} in order",
                                      loop->report.place.line)});
    }
  return only(schedule);
}

void apply(Draft &draft, Steps steps) {
  const TargetMacro fence{"SPILLWAY_IN_ORDER()", "The scheduler moves no instruction across this.",
                          "defined(__AMDGCN__) && __clang_major__ >= 15",
                          "__builtin_amdgcn_sched_barrier(0)"};
  for (const Step &step : steps) {
    fence.define(draft, step.anchor.file);
    put_before(draft, find_statement(draft, step.anchor), fence.head + ";");
  }
}

} // namespace

const Move moves::fence{.name = "fence",
                        .kind = "schedule",
                        .phase = Phase::pressure,
                        .vendor = Vendor::amd,
                        .relieve = propose_fences,
                        .apply = apply};

} // namespace spillway
