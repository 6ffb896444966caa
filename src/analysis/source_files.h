#pragma once

#include "machine/disassembly.h"
#include "support/text.h"

namespace spillway {

/// The first location, without its column; line 0 if there is none.
inline Location innermost_line(const std::vector<Location> &chain) {
  return chain.empty() ? Location{} : Location{chain[0].file, chain[0].line};
}

/// The files that line tables name, each looked up once.
class SourceFiles {
public:
  /// The locations that lie in the user's files, with canonical paths.
  std::vector<Location> users(const std::vector<Location> &locations);
  /// Any file's line, with a canonical path and no column.
  Location canonical(const Location &location) {
    return {file_named(location.file).path, location.line};
  }
  /// Empty where the file is not on this machine.
  std::string text_at(const Location &location);

private:
  struct File {
    std::string path;
    bool is_users = false;
    std::optional<Strings> lines;
  };

  File &file_named(const std::string &name);

  std::map<std::string, File> files_;
};

} // namespace spillway
