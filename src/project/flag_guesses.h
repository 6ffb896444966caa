#pragma once

#include "machine/binary.h"
#include "project/project.h"
#include "toolchain/flags.h"

namespace spillway {

/// Ways that a source may have been compiled, the likeliest first, for when nobody has said.
/// A wrong guess does no harm: only a rebuild that matches the recorded code is used.
std::vector<Unit> guess_units(const fs::path &source, const Project &project);

/// Adds what the recorded binary itself tells of its options.
Unit with_recorded_options(Unit unit, const Binary &recorded);

} // namespace spillway
