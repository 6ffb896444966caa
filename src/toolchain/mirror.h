#pragma once

#include "toolchain/build.h"

namespace spillway {

/// Lays out the user's files under `root`, the edited ones as copies and the rest as links, and
/// returns the unit that compiles from there. An extra `-I` would not do: `#include "x.h"` looks
/// beside the including file first, and would silently find the unedited header.
Unit mirror_unit(const Unit &unit, const BuildOptions &options, const fs::path &root);

/// The user's own path for a file that a compiler read in a mirror; any other path as it is.
std::string outside_mirror(const std::string &path);

} // namespace spillway
