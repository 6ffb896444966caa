// Tells the user's kernels from those of libraries and of other compilers, while the program runs.
#pragma once

#include "support/files.h"
#include "support/text.h"

#include <set>

namespace spillway {

/// Which kernels' memory is worth keeping.
class KernelChoice {
public:
  /// `folder` is the recorder's, and may have the names that `leave_own_names` left there.
  KernelChoice(std::string kernel_pattern, const fs::path &folder);
  static void leave_own_names(const fs::path &folder, const Strings &names);

  /// "cuBLAS", "Triton" and the like, or the name of a Python package. Empty for a kernel that may
  /// be the user's, as any is that `pattern` asks for. `origin` is the file that launched it.
  std::string library_of(const fs::path &origin, const std::string &symbol) const;

  std::string pattern;

private:
  bool holds_users_code(const std::string &symbol) const;

  /// Every word of the user's sources, and `struct NAME` for each class.
  std::optional<std::set<std::string>> own_names_;
};

/// Whose kernel it is, and what `explain` can do for it.
std::string why_not_tuned(const std::string &library, const fs::path &origin);

} // namespace spillway
