// The calls of a compiler that a build makes, from its own records or from watching it.
#pragma once

#include "toolchain/flags.h"

namespace spillway {

struct CompileCommand {
  Unit unit;
  fs::path object; ///< what it makes; empty if it does not say
};

/// One for each GPU source among the arguments, the first of which is the compiler.
std::vector<CompileCommand> commands_in(const Strings &arguments, const fs::path &directory);

/// A `compile_commands.json` or a `build.ninja`; for a folder, the one that is in it.
fs::path build_record_at(const fs::path &place);
/// Throws InputError for a file that is neither, and MissingTool if it takes Ninja to read.
std::vector<CompileCommand> read_compile_commands(const fs::path &place);

} // namespace spillway
