#pragma once

#include "support/process.h"

namespace spillway {

/// Follows the programs of a process group through /proc. Its times are as fine as it is sampled.
class ProcessWatch {
public:
  explicit ProcessWatch(int group) : group_(group) {}

  /// Returns the memory that the group holds now.
  uint64_t sample(double seconds);
  /// Each program by name, in order of start. Time goes to the newest that is running.
  const std::vector<Cost> &programs() const { return programs_; }
  const std::string &current() const { return current_; }

private:
  int group_;
  double last_seconds_ = 0;
  std::string current_;
  std::vector<Cost> programs_;
};

/// A process and all that descend from it.
std::vector<int> family_of(int pid);

} // namespace spillway
