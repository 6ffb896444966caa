#pragma once

#include "support/edit.h"

#include <set>

namespace spillway {

struct Patch {
  std::string text;
  /// Where `patch -p1` must run: the current folder, unless an edited file lies outside it.
  /// `patch` refuses names that climb with "..".
  fs::path folder;
};

Patch unified_diff(const FileTexts &originals, const Edits &edits);
/// The current folder, or the nearest above it that holds all of them.
fs::path patch_folder_for(const std::set<fs::path> &files);
/// A file's name as it stands after `---` or `+++`.
std::string patch_header(const std::string &name);
int added_lines(const Patch &patch);

} // namespace spillway
