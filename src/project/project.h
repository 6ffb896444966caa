#pragma once

#include "support/edit.h"
#include "support/text.h"

#include <set>

namespace spillway {

/// The C, C++ and GPU sources around a kernel: where to look for it, and who else might use it.
class Project {
public:
  /// Adds the sources under a folder. Hidden folders and Python's environments are passed over.
  void add_folder(const fs::path &folder);
  void add_file(const fs::path &file);

  const std::set<fs::path> &files() const { return files_; }
  const std::set<fs::path> &scripts() const { return scripts_; }
  /// False if a folder was too large to search, so that some users of a name may be unknown.
  bool complete() const { return complete_; }

  std::vector<fs::path> files_mentioning(std::string_view identifier) const;
  /// Every word of its device code and its build scripts, and `struct NAME` for each class there.
  Strings names() const;
  /// The files outside `unit` that have an `#include` of a file so named.
  std::vector<fs::path> includers_outside(const fs::path &header, const FileTexts &unit) const;

private:
  std::set<fs::path> folders_;
  std::set<fs::path> files_;
  std::set<fs::path> scripts_; ///< in Python
  bool complete_ = true;
};

} // namespace spillway
