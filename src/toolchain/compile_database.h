#pragma once

#include "toolchain/flags.h"

namespace spillway {

/// The GPU sources of a `compile_commands.json` or a `build.ninja`, given as the file or as its
/// folder.
std::vector<Unit> read_compile_database(const fs::path &place);

/// How the user asked for sources to be compiled.
struct CompilerOptions {
  Strings arguments; ///< from `-D`, `-I` and `--flags`, relative to the current folder
  std::string compiler;
  fs::path database;

  bool empty() const { return arguments.empty() && database.empty(); }
};

/// The database's entry for `source` if there is one, with the user's options added.
/// `fallback` is the language of a file whose name and options tell none.
Unit unit_for(const fs::path &source, const CompilerOptions &options, Language fallback);

/// Adds the user's options to a unit.
Unit with_options(Unit unit, const CompilerOptions &options);

} // namespace spillway
