#pragma once

#include "support/process.h"

namespace spillway {

/// Follows a program and all that it starts through /proc. Its times are as fine as it is sampled.
class ProcessWatch {
public:
  explicit ProcessWatch(int root) : root_(root) {}

  /// Returns the memory that they hold now.
  uint64_t sample(double seconds);
  /// Each program by name, in order of start. Time goes to the newest that is running.
  const std::vector<Cost> &programs() const { return programs_; }
  const std::string &current() const { return current_; }

private:
  int root_;
  double last_seconds_ = 0;
  std::string current_;
  std::vector<Cost> programs_;
};

/// A process and all that descend from it.
std::vector<int> family_of(int pid);

} // namespace spillway
