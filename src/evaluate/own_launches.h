// Decides whether a patch may send a kernel's launches to a second kernel. The uses that it does
// not edit must not mind, and the launches that were recorded must be among those that it does.
#pragma once

#include "evaluate/job.h"

namespace spillway {

/// Gathers the kernel's uses in the whole project. Returns what rules the edit out, or nothing.
std::string judge_uses(Job &job, const Project &project);

/// Gives the launches up if this one, of `instance`, may come from a site that is not edited, or
/// would not pass the guard.
void judge_recorded(Evidence &evidence, const SourceKernel &instance, const Launch &launch);

} // namespace spillway
