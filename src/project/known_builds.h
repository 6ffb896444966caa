// What a project's build has left that says how each source was compiled.
#pragma once

#include "machine/binary.h"
#include "toolchain/compile_commands.h"

#include <set>

namespace spillway {

class KnownBuilds {
public:
  /// Throws as `read_compile_commands` does.
  void read(const fs::path &place);
  /// Any `compile_commands.json` or `build.ninja` in a folder, in its `build`, or where setup.py
  /// leaves one.
  void look_in(const fs::path &folder);
  /// The same for the folders around a program or a library, as far up as its project goes.
  void look_around(const fs::path &binary);
  void add(const std::vector<CompileCommand> &more, const std::string &record);

  struct Entry : CompileCommand {
    std::string record; ///< where it is from, in words
  };
  const std::vector<Entry> &entries() const { return entries_; }
  /// Those whose object file has the kernel; first those that have the most of its module.
  std::vector<Entry> making(const std::string &symbol, const Binary &module) const;

  Strings failures; ///< of the records that could not be read

private:
  std::vector<Entry> entries_;
  std::set<fs::path> files_;
};

/// The folder of the sources that a program or a library was built from, if its place tells.
std::optional<fs::path> project_folder_of(const fs::path &binary);

} // namespace spillway
