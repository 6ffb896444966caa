// What is to be judged, whether it comes as a patch, from git or from `tune`.
#pragma once

#include "support/unified_diff.h"

namespace spillway {

struct Change {
  /// Each is absent where the file is.
  struct Texts {
    std::optional<std::string> before;
    std::optional<std::string> after;
  };

  fs::path folder; ///< that the names in the patch start from
  std::map<fs::path, Texts> files;
};

/// Takes a unified diff for `patch -p1` or `-p0`, in the current folder or one above it. An empty
/// file changes nothing. Throws InputError if it does not apply.
Change change_from_patch(const fs::path &patch);
/// The uncommitted changes of tracked files, against HEAD.
Change change_from_git();
/// `originals` are the texts as `start` leaves them.
Change change_from_edits(const FileTexts &originals, const Edits &edits, const fs::path &folder,
                         const Change &start = {});

Patch as_patch(const Change &change);
/// Writes it into the user's files, unless one has changed since it was read.
void apply_change(const Change &change);

} // namespace spillway
