#pragma once

#include "project/baseline.h"
#include "project/project.h"
#include "recording/nvrtc_program.h"

namespace spillway {

/// The places that a kernel of this program may have come from, each with the program's own NVRTC
/// and options, and not yet built: a string in a script or in host code, a file that the program
/// read, or a header. `files` are those to look in.
std::vector<Baseline> homes_in(const NvrtcProgram &program, const std::string &identifier,
                               const std::set<fs::path> &files);

} // namespace spillway
