// Proposes, applies and plants steps, below the search.
#pragma once

#include "evaluate/builder.h"
#include "evaluate/evaluation.h"
#include "moves/moves.h"
#include "support/unified_diff.h"

namespace spillway {

std::vector<Schedule> proposed(const Move &move, const Evidence &evidence);
/// The likeliest proposal of each, all together.
Schedule first_of(std::initializer_list<const Move *> moves, const Evidence &evidence);
/// Empty if the schedule applies.
std::string refusal_of(const Evidence &evidence, const Schedule &schedule);
/// The first file that the schedule edits, as it becomes.
std::string patched_with(const Evidence &evidence, const Schedule &schedule);

/// As if each variable held registers from its declaration to its last use, so that the moves which
/// lower pressure are proposed whether they would pay or not.
void crowd(Evidence &evidence);

/// A step that makes this edit. All such steps are alternatives, so a search combines none.
Step planted(const Edit &edit, std::string description = "planted");

/// Runs the whole patch beside the baseline on the job's device.
Verdict verdict_of(const Job &job, const Schedule &schedule, double tolerance = 0,
                   Effort effort = Effort::final);

} // namespace spillway
