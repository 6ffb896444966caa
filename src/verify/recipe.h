// Works out how a program is built.
#pragma once

#include "verify/change.h"
#include "verify/options.h"

namespace spillway {

struct BuildRecipe {
  std::string description;
  std::vector<Strings> commands;
  fs::path directory = fs::current_path();
  /// It follows every dependency, so what it built before may be kept. Any other is made to compile
  /// all sources again, since makefiles often leave headers out.
  bool incremental = false;
  std::vector<fs::path> folders; ///< that it builds from or in
  bool is_users = false;
  bool is_guessed = false; ///< it is one call of a compiler, which no build of the user's makes
};

/// The likeliest first. One without commands runs the program as it is. `in_place` says whether
/// the copy will stand at the user's own paths. Throws InputError if there is none.
std::vector<BuildRecipe> find_recipes(const VerifyOptions &options, const Change &change,
                                      bool in_place);

bool is_python(const Strings &program);
/// The file that a command's first word names; empty for one on the PATH, and for Python.
fs::path program_file(const Strings &program);
bool is_code(const fs::path &file);

} // namespace spillway
