#include "harness/schedules.h"

#include "evaluate/tester.h"
#include "moves/draft.h"

namespace spillway {
namespace {

Edits planted_edits;

const Move planting{.name = "planted", .apply = [](Draft &draft, Steps steps) {
                      for (const Step &step : steps)
                        draft.edit_original({planted_edits.at(step.parameters.at(0))});
                    }};

} // namespace

std::vector<Schedule> proposed(const Move &move, const Evidence &evidence) {
  return propose(move, evidence).schedules;
}

Schedule first_of(std::initializer_list<const Move *> moves, const Evidence &evidence) {
  Schedule schedule;
  for (const Move *move : moves) schedule = combine(schedule, proposed(*move, evidence).at(0));
  return schedule;
}

std::string refusal_of(const Evidence &evidence, const Schedule &schedule) try {
  apply_schedule(evidence, schedule);
  return "";
} catch (const StepRefused &refusal) {
  return refusal.what();
}

std::string patched_with(const Evidence &evidence, const Schedule &schedule) {
  return apply_edits(evidence.texts(), apply_schedule(evidence, schedule).edits).begin()->second;
}

void crowd(Evidence &evidence) {
  for (const Routine &routine : evidence.routines)
    for (const LocalValue &value : routine.body.values)
      if (!value.uses.empty())
        evidence.pressure.holders.push_back(
            {.name = {value.name, Name::variable, {routine.file, value.line}},
             .registers = 8,
             .cheap = 1,
             .next_use = {routine.file, value.uses.back().line}});
}

Step planted(const Edit &edit, std::string description) {
  planted_edits.push_back(edit);
  return {.move = &planting,
          .parameters = {std::ssize(planted_edits) - 1},
          .description = std::move(description)};
}

Verdict verdict_of(const Job &job, const Schedule &schedule, double tolerance, Effort effort) {
  const Edits none;
  CandidateBuilder builder(job, job.evidence.texts(), none);
  return Tester(job, job.device, builder.baseline(), tolerance)
      .assess(builder.build(schedule, LineNumbers::shift), schedule, effort);
}

} // namespace spillway
