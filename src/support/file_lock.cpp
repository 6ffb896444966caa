#include "support/file_lock.h"

#include "support/interrupt.h"

#include <sys/file.h>
#include <thread>

namespace spillway {

FileLock::FileLock(const fs::path &file) : file_(nullptr, std::fclose) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  file_.reset(std::fopen(file.c_str(), "ae"));
  // A blocking call would be restarted after Ctrl-C.
  while (file_ && flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    check_interrupt();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

} // namespace spillway
