#pragma once

#include "machine/disassembly.h"
#include "support/text.h"

namespace spillway {

/// The files that line tables name, each looked up once.
class SourceFiles {
public:
  /// The locations that lie in the user's files, with canonical paths.
  std::vector<Location> users(const std::vector<Location> &locations);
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
