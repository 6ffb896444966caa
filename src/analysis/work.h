#pragma once

#include "analysis/study.h"

namespace spillway {

/// The trips that a loop is taken to make where the source does not say.
constexpr double usual_trips = 32;

/// An estimate of what a thread executes: each instruction by the trips of the loops around it, and
/// an access to memory as several. It serves to compare builds of one kernel, and is no time.
double estimated_work(const KernelStudy &study);
/// The same for each instruction.
std::vector<double> work_by_instruction(const KernelStudy &study);

} // namespace spillway
