// Keeps what the original's build or one of its runs made, for as long as all that it read is the
// same.
#pragma once

#include "verify/file_tree.h"

#include <set>

namespace spillway {

struct Made {
  FileTree files;
  std::set<fs::path> read;
};

/// `tree` is the state of the user's folders in which it ran, or would run.
void store_made(const std::string &key, const Made &made, const FileTree &tree);
/// The files are written to `store`.
std::optional<Made> load_made(const std::string &key, const FileTree &tree, const fs::path &store);

} // namespace spillway
