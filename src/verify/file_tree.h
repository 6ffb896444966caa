// States of a user's folders, and the scratch copy in which one of them at a time is built and run.
#pragma once

#include "support/files.h"

#include <functional>
#include <map>
#include <vector>

namespace spillway {

struct FileEntry {
  fs::file_type type = fs::file_type::regular;
  fs::path source; ///< where a file's contents are, or what a link says
  uintmax_t size = 0;
  fs::file_time_type written;
  fs::perms permissions = fs::perms::owner_read | fs::perms::owner_write;

  bool is_file() const { return type == fs::file_type::regular; }
  /// Judged as `make` would, without reading either.
  bool looks_like(const FileEntry &other) const;
};

/// By the user's own paths.
using FileTree = std::map<fs::path, FileEntry>;

/// Everything under `roots` but devices, recordings, git's objects and what `left_out` names.
/// Throws InputError for more than can be copied.
FileTree scan_tree(const std::vector<fs::path> &roots,
                   const std::function<bool(const fs::path &)> &left_out);
bool is_cmake_build_folder(const fs::path &folder);
/// In a copy at another path, it would have CMake compile the user's own files.
bool is_tied_to_cmake_paths(const fs::path &path);

class ScratchCopy {
public:
  enum Setting : uint8_t {
    in_place,    ///< commands see it at the user's own paths
    among_links, ///< to what lies around the roots, so that `../common` leads where it did
    apart,
  };

  ScratchCopy(std::vector<fs::path> roots, fs::path place, Setting setting);

  const std::vector<fs::path> &roots() const { return roots_; }
  bool holds(const fs::path &users) const;
  fs::path on_disk(const fs::path &users) const { return place_ / users.relative_path(); }
  fs::path seen(const fs::path &users) const;
  fs::path users(const fs::path &seen) const;

  /// Makes the copy equal to `tree`, and touches only what differs.
  void restore(const FileTree &tree) const;
  /// What is now in the copy and not so in `tree`.
  FileTree changes(const FileTree &tree) const;
  /// The same, with the files saved in `store`.
  FileTree save_changes(const FileTree &tree, const fs::path &store) const;

private:
  FileTree current() const;
  FileEntry as_copied(const fs::path &path, FileEntry entry) const;

  std::vector<fs::path> roots_;
  fs::path place_;
  bool in_place_;
};

} // namespace spillway
