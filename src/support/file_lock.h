#pragma once

#include "support/files.h"

#include <cstdio>

namespace spillway {

/// Waits until no other process or thread holds a lock on the file, which it makes if need be. A
/// holder that is killed lets go. Where the file cannot be opened or locked, nothing is locked.
class FileLock {
public:
  explicit FileLock(const fs::path &file);

private:
  std::unique_ptr<std::FILE, int (*)(std::FILE *)> file_;
};

} // namespace spillway
