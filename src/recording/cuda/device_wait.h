#pragma once

#include <cuda.h>

namespace spillway {

/// Waits for the GPU where the program would not. A kernel may be waiting for one that the program
/// has yet to launch, so the wait is given up after a while, and not tried again until that work
/// has ended.
class DeviceWait {
public:
  /// Whether the current context is idle. Throws RunError if its work failed.
  bool until_idle();

private:
  CUevent given_up_on_ = nullptr;
};

} // namespace spillway
